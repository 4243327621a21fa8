package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/rota/rota/internal/metrics"
	"github.com/rota/rota/internal/model"
)

// A slot that waits for work further upstream hears nothing if that comes to nothing, so it looks again within this.
const longestLookUpstream = time.Minute

// settle acts on the verdicts for a slot, and drops it unless something still waits.
func (f *follower) settle(c slotCheck, start time.Time) error {
	var lacking *candidate
	for _, candidate := range c.waiting {
		act := f.settleBlocked
		if candidate.run.ID == "" {
			act = f.settleOwed
		}
		if waits, err := act(&c, candidate, start); err != nil {
			return err
		} else if waits && (lacking == nil || candidate.held) {
			lacking = candidate
		}
	}
	if lacking == nil {
		return f.tx.DeletePending(c.PendingSlot)
	}
	now := f.tx.Now
	if c.CheckAt = (model.Time{}); lacking.held {
		c.CheckAt = model.At(now.Add(min(max(now.Sub(c.OwedAt.Time), time.Second), longestLookUpstream)))
	}
	// Once a date has a run, that has the deadline.
	switch due := start.Add(f.DAG.Deadline.Std()); {
	case f.DAG.Deadline == 0 || start.IsZero() || c.Alerted || len(c.runs) > 0 || f.Row.Paused:
	case due.After(now):
		c.CheckAt = model.At(earlier(cmp.Or(c.CheckAt.Time, due), due))
	default:
		c.Alerted = true
		if err := f.missDeadline(c.PendingSlot, due, lacking.reason()); err != nil {
			return err
		}
	}
	return f.tx.SavePending(c.PendingSlot)
}

func (f *follower) missDeadline(slot model.PendingSlot, due time.Time, why string) error {
	f.tx.AfterCommit(func() {
		metrics.DeadlinesMissed.Inc()
		f.log.Warn("deadline missed", "dag", f.Name, "date", slot.Date, "due", due, "reason", why)
	})
	return f.outbox(f.tx).DateOverdue(f.Version, slot, due, why)
}

func (f *follower) gone() bool { return f.Row.Deleted && !f.Row.Awaited }

func (f *follower) settleBlocked(c *slotCheck, blocked *candidate, _ time.Time) (waits bool, err error) {
	run := blocked.run
	switch {
	case len(blocked.lacks) == 0:
		run.BlockedBy, run.Reason, run.Inputs, f.unblocked = "", whyInLine(f.DAG, run), blocked.inputs, true
		if i := slices.IndexFunc(c.runs, func(other model.Run) bool { return other.ID == run.ID }); i >= 0 {
			c.runs[i] = run
		}
		return false, f.tx.SaveBlock(run)
	case f.gone():
		if run, err = f.tx.Run(run.ID); err != nil || run.State.Ended() {
			return false, err
		}
		return false, f.End(f.tx, run, model.Outcome{State: model.Skipped, Reason: "the DAG was deleted while it was " + blocked.reason()})
	case run.Reason != blocked.reason():
		run.Reason = blocked.reason()
		err = f.tx.SaveBlock(run)
	}
	return true, err
}

// settleOwed adds a run, unless one has had the same inputs, or has yet to start and so will.
func (f *follower) settleOwed(c *slotCheck, owed *candidate, start time.Time) (waits bool, err error) {
	if f.gone() || len(owed.lacks) > 0 || c.OwedAt.IsZero() {
		return !f.gone() && len(owed.lacks) > 0, nil
	}
	run := owed.run
	alike := slices.DeleteFunc(slices.Clone(c.runs), func(other model.Run) bool { return !sameTrigger(f.DAG, other, run.Params) })
	if slices.ContainsFunc(alike, func(other model.Run) bool { return other.Inputs == owed.inputs }) {
		return false, nil
	}
	for _, other := range alike {
		switch {
		case other.State != model.Queued || other.Repairs > 0 || other.Cause == model.ByParent || other.Cause == model.ByCall:
		case other.BlockedBy != "": // Its release, or its end, brings a recheck.
			return true, nil
		default:
			if other.Admitted { // Its DAG's lock does not keep it from starting, and it was read before the inputs were.
				if other, err = f.tx.Run(other.ID); err != nil {
					return false, err
				} else if other.State != model.Queued {
					continue
				}
			}
			other.Inputs = owed.inputs
			return false, f.tx.SaveInputs(other)
		}
	}
	// With the slot, this key is unique.
	run.TriggerKey, run.Inputs, run.StartedBy = "after:"+digest(owed.inputs, run.Params), owed.inputs, c.StartedBy
	if err := f.Offer(f.tx, f.Live, run); err != nil || f.DAG.Deadline == 0 {
		return false, err
	}
	added, _, err := f.tx.LastOfTrigger(f.Name, run.TriggerKey)
	switch {
	case err != nil:
		return false, err
	case start.IsZero() || c.Alerted || f.Row.Paused:
		return false, f.tx.DeleteDeadline(added.ID)
	}
	return false, f.tx.SaveDeadline(model.Deadline{RunID: added.ID, Slot: run.ScheduledAt, CountsFrom: model.At(start), DueAt: model.At(start.Add(f.DAG.Deadline.Std()))})
}
