package ops

import (
	"context"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

// Pause stops the schedules of DAGs, and returns their names. Runs that are queued or running go on.
// It calls off a resume that was planned.
func (o Ops) Pause(ctx context.Context, selection protocol.Selection) ([]string, error) {
	return o.setPaused(ctx, selection, true, "paused dag")
}

// Resume starts the schedules of DAGs again, from now: the slots of the pause get no runs.
func (o Ops) Resume(ctx context.Context, selection protocol.Selection) ([]string, error) {
	return o.setPaused(ctx, selection, false, "resumed dag")
}

// ResumeAt resumes paused DAGs, all or none, so that the first slot of each is its first at or after an instant.
// It returns their names, which leave out those of a tag or group that are not paused.
func (o Ops) ResumeAt(ctx context.Context, selection protocol.Selection, at time.Time) ([]string, error) {
	names, err := o.selected(ctx, selection)
	if err != nil {
		return nil, err
	}
	return store.Get(ctx, o.s.Store, func(tx *store.Tx) (resumed []string, err error) {
		tx.LockDefinitions()
		for _, name := range names {
			live, err := o.startable(tx, name)
			switch {
			case err != nil:
				return nil, err
			case live.Row.Paused:
				resumed = append(resumed, name)
				if err := o.s.Scheduler.ResumeAt(tx, live, at); err != nil {
					return nil, err
				}
				if err := o.audit(tx, "resumed dag", name, "from "+model.Stamp(at)); err != nil {
					return nil, err
				}
			case len(selection.Names) > 0:
				return nil, model.Refuse(model.ErrConflict, "%s is not paused, so its slots already fire", name)
			}
		}
		if len(resumed) == 0 {
			return nil, model.Refuse(model.ErrConflict, "none of those DAGs is paused, so their slots already fire")
		}
		return resumed, nil
	})
}

func (o Ops) setPaused(ctx context.Context, selection protocol.Selection, paused bool, action string) ([]string, error) {
	names, err := o.selected(ctx, selection)
	if err != nil {
		return nil, err
	}
	return names, o.s.Store.Update(ctx, func(tx *store.Tx) error {
		tx.LockDefinitions()
		for _, name := range names {
			live, err := o.startable(tx, name)
			if err != nil {
				return err
			}
			planned, err := tx.ResumeOf(name)
			if err != nil {
				return err
			}
			if live.Row.Paused == paused && planned.IsZero() {
				continue
			}
			live.Row.Paused = paused
			if err := tx.DropResume(name); err != nil {
				return err
			}
			if err := o.s.Scheduler.Redefine(tx, live); err != nil {
				return err
			}
			if err := o.audit(tx, action, name, ""); err != nil {
				return err
			}
		}
		return nil
	})
}

func (o Ops) selected(ctx context.Context, selection protocol.Selection) (names []string, err error) {
	if err := o.Caller.Has(model.RoleOperator); err != nil {
		return nil, err
	}
	filter := protocol.DAGFilter{Tag: selection.Tag, Group: selection.Group}
	if (filter == protocol.DAGFilter{}) == (len(selection.Names) == 0) {
		return nil, model.Refuse(model.ErrInvalid, "name the DAGs, or else give a tag or a group")
	}
	if len(selection.Names) > 0 {
		return selection.Names, nil
	}
	listings, err := o.Definitions(ctx, dag.KindDAG)
	for _, listing := range listings {
		if matchesFilter(filter, listing) {
			names = append(names, listing.Name)
		}
	}
	if err == nil && len(names) == 0 {
		err = model.Refuse(model.ErrNotFound, "no DAG has that tag or group")
	}
	return names, err
}
