package ops

import (
	"context"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// File is the text of one definition.
type File struct {
	Path   string `json:"path" minLength:"1" maxLength:"4096" doc:"Gives the default name, and the folder that scripts start in on the server's own worker."`
	Source string `json:"source"`
	// Base is how two people who edit at once are kept from overwriting each other.
	Base *int `json:"base,omitempty" doc:"Refuse the change unless this is still the live version. 0 means that there must be none."`
	// From is the source of the file's own folder, so that an apply of any folder above it knows what it leaves behind.
	From string `json:"from,omitempty" maxLength:"8192" doc:"The source that it comes from. It is recorded if it is, or lies below, one of sources."`
}

// ApplyRequest adds or changes definitions: all of them, or none.
type ApplyRequest struct {
	Files  []File `json:"files"`
	DryRun bool   `json:"dry_run,omitempty"`

	Sources []string `json:"sources,omitempty" doc:"The sources of which files is the whole content. One that ends in / includes those below it. Leaving a definition of theirs behind needs prune or keep."`
	Prune   bool     `json:"prune,omitempty" doc:"Delete the definitions that the sources no longer have."`
	Keep    bool     `json:"keep,omitempty" doc:"Leave those in force."`
}

// Applied is what an ApplyRequest did, or would do. If there are faults, it did nothing.
type Applied struct {
	Edits  []Edit     `json:"edits"`
	Faults dag.Faults `json:"faults,omitempty"`

	Warnings dag.Faults `json:"warnings,omitempty" doc:"What is valid, but will fail a run one day."`
}

// Edit is what becomes of one definition.
type Edit struct {
	Kind    dag.Kind `json:"kind"`
	Name    string   `json:"name"`
	Action  string   `json:"action" enum:"created,changed,unchanged,deleted"`
	Version int      `json:"version,omitempty"`
	Diff    string   `json:"diff,omitempty"`
	// Two sources that each have a report.yaml would otherwise replace each other's in silence.
	TakenFrom string `json:"taken_from,omitempty" doc:"The other source that it came from until now."`
}

// The actions of an Edit.
const (
	Created   = "created"
	Changed   = "changed"
	Unchanged = "unchanged"
	Deleted   = "deleted"
)

// A proposal is a parsed file beside what is stored under its name.
type proposal struct {
	*dag.Definition
	source string
	row    model.Definition
	stored model.Version // Zero if the name is new.

	appliedFrom string
}

func (p proposal) sameAsStored() bool {
	return string(p.stored.Source) == p.source && p.stored.File == p.File
}

func (p proposal) live() bool { return p.stored.ID != 0 && !p.row.Deleted }

func (p proposal) action() string {
	switch {
	case !p.live():
		return Created
	case p.sameAsStored():
		return Unchanged
	}
	return Changed
}

func propose(tx *store.Tx, definition *dag.Definition, source string) (proposal, error) {
	p := proposal{Definition: definition, source: source}
	row, found, err := tx.Definition(string(definition.Kind), definition.Name)
	if p.row = row; found {
		p.stored, err = tx.Version(row.VersionID)
	}
	return p, err
}

// Apply stores new versions of definitions.
func (o Ops) Apply(ctx context.Context, request ApplyRequest) (Applied, error) {
	if err := o.Caller.Has(model.RoleEditor); err != nil {
		return Applied{}, err
	}
	if request.Prune && request.Keep {
		return Applied{}, model.Refuse(model.ErrInvalid, "prune and keep exclude each other")
	}
	applied := Applied{Edits: []Edit{}}
	definitions := make([]*dag.Definition, len(request.Files))
	for i, file := range request.Files {
		var faults dag.Faults
		definitions[i], faults = Parse(file.Path, []byte(file.Source))
		applied.Faults = append(applied.Faults, faults...)
		if definitions[i] != nil {
			applied.Warnings = append(applied.Warnings, definitions[i].Warnings()...)
		}
	}
	if len(applied.Faults) > 0 {
		return applied, nil
	}
	err := o.s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		proposals := make([]proposal, len(definitions))
		for i, file := range request.Files {
			if proposals[i], err = propose(tx, definitions[i], file.Source); err != nil {
				return err
			}
			if err := o.mayApply(tx.Reader, proposals[i], file.Base); err != nil {
				return err
			}
			proposals[i].appliedFrom = request.sourceToRecord(file, proposals[i])
		}
		pruned, err := o.toPrune(tx.Reader, request, definitions)
		if err != nil {
			return err
		}
		if applied.Faults, err = o.s.checkStored(tx.Reader, definitions, pruned...); err != nil || len(applied.Faults) > 0 {
			return err
		}
		applied.Edits = describeEdits(proposals)
		for _, l := range pruned {
			applied.Edits = append(applied.Edits, Edit{Kind: dag.Kind(l.Kind), Name: l.Name, Action: Deleted, Version: l.Version})
		}
		if request.DryRun {
			return nil
		}
		if err := o.s.install(tx, proposals, o.Caller.Name, false); err != nil {
			return err
		}
		for _, l := range pruned {
			if err := o.s.remove(tx, dag.Kind(l.Kind), l.Name, o.Caller.Name); err != nil {
				return err
			}
		}
		return nil
	})
	return applied, err
}

func describeEdits(proposals []proposal) []Edit {
	edits := make([]Edit, len(proposals))
	for i, p := range proposals {
		edits[i] = Edit{Kind: p.Kind, Name: p.Name, Action: p.action(), Version: p.stored.Number + 1}
		if p.row.AppliedFrom != p.appliedFrom {
			edits[i].TakenFrom = p.row.AppliedFrom
		}
		switch edits[i].Action {
		case Unchanged:
			edits[i].Version--
		case Created:
			edits[i].Diff = udiff.Unified("/dev/null", p.File, "", p.source)
		case Changed:
			edits[i].Diff = udiff.Unified(fmt.Sprintf("%s (version %d)", p.stored.File, p.stored.Number), p.File, string(p.stored.Source), p.source)
		}
	}
	return edits
}
