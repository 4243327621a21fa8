package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/catalog"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// File is the text of one definition.
type File struct {
	Path   string `json:"path" minLength:"1" maxLength:"4096" doc:"Gives the default name, and the folder that scripts start in on the server's own worker."`
	Source string `json:"source"`
	// Base is how two people who edit at once are kept from overwriting each other.
	Base *int `json:"base,omitempty" doc:"Refuse the change unless this is still the live version. 0 means that there must be none."`
}

// ApplyRequest adds or changes definitions: all of them, or none.
type ApplyRequest struct {
	Files  []File `json:"files"`
	DryRun bool   `json:"dry_run,omitempty"`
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
	Action  string   `json:"action" enum:"created,changed,unchanged"`
	Version int      `json:"version,omitempty"`
	Diff    string   `json:"diff,omitempty"`
}

// The actions of an Edit.
const (
	Created   = "created"
	Changed   = "changed"
	Unchanged = "unchanged"
)

// A proposal is a parsed file beside what is stored under its name.
type proposal struct {
	*dag.Definition
	source string
	row    model.Definition
	stored model.Version // Zero if the name is new.
}

func (p proposal) live() bool { return p.stored.ID != 0 && !p.row.Deleted }

func (p proposal) action() string {
	switch {
	case !p.live():
		return Created
	case string(p.stored.Source) == p.source && p.stored.File == p.File:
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
		}
		if applied.Faults, err = o.s.checkStored(tx.Reader, definitions); err != nil || len(applied.Faults) > 0 {
			return err
		}
		applied.Edits = describeEdits(proposals)
		if request.DryRun {
			return nil
		}
		return o.s.install(tx, proposals, o.Caller.Name, false)
	})
	return applied, err
}

func describeEdits(proposals []proposal) []Edit {
	edits := make([]Edit, len(proposals))
	for i, p := range proposals {
		edits[i] = Edit{Kind: p.Kind, Name: p.Name, Action: p.action(), Version: p.stored.Number + 1}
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

// checkStored is CheckTogether against what the store holds.
func (s *Service) checkStored(r *store.Reader, definitions []*dag.Definition) (faults dag.Faults, err error) {
	faults = CheckTogether(definitions, func(kind dag.Kind, name string) *dag.Definition {
		live, failure := s.Catalog.Live(r, kind, name)
		if failure == nil {
			return live.Definition
		}
		if !model.Refused(failure) {
			err = failure
		} else if s.Ledger.Alone {
			return StandIn(kind, name)
		}
		return nil
	}, s.checkTime(r))
	return faults, err
}

// checkTime is when a new schedule must still have a slot to come. `rota run` fires none, so any will do.
func (s *Service) checkTime(r *store.Reader) time.Time {
	if s.Ledger.Alone {
		return time.Unix(0, 0)
	}
	return r.Now
}

// Delete removes a definition. A DAG's history stays, and its open runs finish.
func (o Ops) Delete(ctx context.Context, kind dag.Kind, name string) error {
	return o.s.Store.Update(ctx, func(tx *store.Tx) error {
		listing, err := o.listing(tx.Reader, roleToEdit(kind), kind, name)
		if err != nil {
			return err
		}
		if listing.FromFolder && !listing.Deleted {
			return errFromFolder(kind, name, listing.File)
		}
		users, err := tx.Mentioners(string(kind), name)
		if err != nil {
			return err
		}
		if users = slices.DeleteFunc(users, func(user string) bool { return kind == dag.KindDAG && user == name }); len(users) > 0 {
			return model.Refuse(model.ErrConflict, "the %s %s is used by %s", catalog.Noun(kind), name, some(users))
		}
		return o.s.remove(tx, kind, name, o.Caller.Name)
	})
}

// some names the first few of a list.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
