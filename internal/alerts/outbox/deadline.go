package outbox

import (
	"errors"
	"fmt"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store/catalog"
)

// WatchDeadline starts the count for a run that has just been added, whether it is to start or not.
func (o Outbox) WatchDeadline(spec *dag.Spec, run model.Run) error {
	if spec.Deadline == 0 {
		return nil
	}
	root := run
	for root.Parent != "" && root.Backfill == "" {
		parent, err := o.Tx.Unlocked().Run(root.Parent)
		if errors.Is(err, model.ErrNotFound) {
			break
		} else if err != nil {
			return err
		}
		root = parent
	}
	from := run.CreatedAt // What is asked for by hand is not late because its date is old.
	switch {
	case root.Backfill != "":
		return nil
	case root.Cause == model.BySchedule, root.Cause == model.ByCatchUp:
		from = run.ScheduledAt
	}
	return o.Tx.SaveDeadline(model.Deadline{RunID: run.ID, Slot: run.ScheduledAt, CountsFrom: from, DueAt: model.At(from.Add(spec.Deadline.Std()))})
}

// DateOverdue records that a date has passed its deadline with no run, for lack of what the DAG runs after.
func (o Outbox) DateOverdue(version *catalog.Version, slot model.PendingSlot, due time.Time, why string) error {
	unborn := model.Run{DAG: version.Name, VersionID: version.ID, ScheduledAt: slot.Slot, CreatedAt: model.At(o.Tx.Now), State: model.Queued, Reason: why}
	preface := fmt.Sprintf("no successful run for %s by %s (deadline: %s); it is still ", slot.Date, model.Stamp(due.UTC()), version.DAG.Deadline)
	return o.trouble(version.DAG, dag.AlertDeadline, unborn, preface)
}

// SettleDeadline checks a deadline that has passed, and returns the run if it missed it.
func (o Outbox) SettleDeadline(d model.Deadline) (late *model.Run, err error) {
	if err := o.Tx.DeleteDeadline(d.RunID); err != nil {
		return nil, err
	}
	run, err := o.Tx.Run(d.RunID)
	if errors.Is(err, model.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live, err := o.newest(run.DAG)
	if err != nil || live.Row.Deleted && !live.Row.Awaited || live.DAG.Deadline == 0 {
		return nil, err
	}
	allowed := live.DAG.Deadline.Std()
	if due := model.At(d.CountsFrom.Add(allowed)); due.After(d.DueAt.Time) { // An edit has given it longer.
		d.DueAt = due
		return nil, o.Tx.SaveDeadline(d)
	}

	met, err := o.met(run, d)
	switch {
	case err != nil:
		return nil, err
	case met && d.Slot.Before(run.LastSlot.Time):
		last := run.LastSlot
		return nil, o.Tx.SaveDeadline(model.Deadline{RunID: run.ID, Slot: last, CountsFrom: last, DueAt: model.At(last.Add(allowed))})
	case met:
		return nil, nil
	}
	preface := fmt.Sprintf("no successful run by %s (deadline: %s); the run %s", model.Stamp(d.DueAt.Time), live.DAG.Deadline, run.State.Verb())
	if run.State == model.Succeeded {
		preface += " only at " + model.Stamp(run.EndedAt.Time)
	} else {
		preface += ": "
	}
	return &run, o.trouble(live.DAG, dag.AlertDeadline, run, preface)
}

func (o Outbox) met(run model.Run, d model.Deadline) (bool, error) {
	if run.State != model.Missed {
		return o.Tx.SlotSucceeded(run, d.DueAt)
	}
	// With misfire: once, the run after the gap does the work of all its slots.
	next, found, err := o.Tx.RunAfterGap(run)
	if err != nil {
		return false, err
	}
	if found && next.State == model.Succeeded && next.IntervalStart.Before(run.ScheduledAt.Time) && !next.EndedAt.After(d.DueAt.Time) {
		return true, nil
	}
	madeUp, err := o.Tx.SlotsMadeUp(run, d.Slot, d.DueAt)
	if d.Slot.Equal(run.ScheduledAt.Time) {
		return madeUp > 0, err
	}
	return run.Slots > 0 && madeUp >= run.Slots, err
}
