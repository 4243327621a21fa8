package ops

import (
	"context"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/validate"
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
		return protocol.Created
	case p.sameAsStored():
		return protocol.Unchanged
	}
	return protocol.Changed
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
func (o Ops) Apply(ctx context.Context, request protocol.ApplyRequest) (protocol.Applied, error) {
	if err := o.Caller.Has(model.RoleEditor); err != nil {
		return protocol.Applied{}, err
	}
	if request.Prune && request.Keep {
		return protocol.Applied{}, model.Refuse(model.ErrInvalid, "prune and keep exclude each other")
	}
	applied := protocol.Applied{Edits: []protocol.Edit{}}
	definitions := make([]*dag.Definition, len(request.Files))
	for i, file := range request.Files {
		var faults dag.Faults
		definitions[i], faults = validate.Parse(file.Path, []byte(file.Source))
		applied.Faults = append(applied.Faults, faults...)
		if definitions[i] != nil {
			applied.Warnings = append(applied.Warnings, definitions[i].Warnings()...)
		}
	}
	if len(applied.Faults) > 0 {
		return applied, nil
	}
	err := o.s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if !request.DryRun {
			tx.LockDefinitions()
		}
		proposals := make([]proposal, len(definitions))
		for i, file := range request.Files {
			if proposals[i], err = propose(tx, definitions[i], file.Source); err != nil {
				return err
			}
			if err := o.mayApply(tx.Reader, proposals[i], file.Base); err != nil {
				return err
			}
			proposals[i].appliedFrom = sourceToRecord(request, file, proposals[i])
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
			applied.Edits = append(applied.Edits, protocol.Edit{Kind: dag.Kind(l.Kind), Name: l.Name, Action: protocol.Deleted, Version: l.Version})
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

func describeEdits(proposals []proposal) []protocol.Edit {
	edits := make([]protocol.Edit, len(proposals))
	for i, p := range proposals {
		edits[i] = protocol.Edit{Kind: p.Kind, Name: p.Name, Action: p.action(), Version: p.stored.Number + 1}
		if p.row.AppliedFrom != p.appliedFrom {
			edits[i].TakenFrom = p.row.AppliedFrom
		}
		switch edits[i].Action {
		case protocol.Unchanged:
			edits[i].Version--
		case protocol.Created:
			edits[i].Diff = udiff.Unified("/dev/null", p.File, "", p.source)
		case protocol.Changed:
			edits[i].Diff = udiff.Unified(fmt.Sprintf("%s (version %d)", p.stored.File, p.stored.Number), p.File, string(p.stored.Source), p.source)
		}
	}
	return edits
}
