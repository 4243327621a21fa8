package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/rota/rota/internal/model"
)

// History is the runs that may bear on some slots, those that retention has deleted included.
type History struct {
	Runs []model.RunSummary
	// Forgotten lists the dates of which all that is known is that a run succeeded.
	Forgotten []string
}

// Completion says whether a DAG is complete for a period.
type Completion struct {
	// Lack is empty if it is. Otherwise it says, for people, what Need lacks.
	Lack string
	Need
	// Run stands for the last slot of a complete DAG, unless retention has deleted it.
	Run string
	// Checksum adds up the recencies of the runs that count, and so changes with each rerun or retry.
	Checksum int64
}

// Check is the rule of dependencies between DAGs. Each slot must have a newest run that succeeded,
// or have no run and lie in the interval of one that did. A run with overridden parameters counts for nothing.
func (u Upstream) Check(needs []Need, h History, now time.Time) (c Completion) {
	for _, n := range needs {
		before := c.Checksum
		c = u.checkNeed(n, h, now)
		if c.Checksum += before; c.Lack != "" {
			break
		}
	}
	return c
}

// isFor reports whether a run is one of a slot's own, or a later one by hand that repairs it.
func (u Upstream) isFor(n Need, run model.RunSummary, now time.Time) bool {
	repairs := run.Cause == model.ByHand && run.ScheduledAt.After(n.At) && run.ScheduledAt.Before(n.until)
	return n.At.IsZero() && run.Date == n.Date || repairs || u.ranFor(n, run, now)
}

// bearsOn reports whether a run has a say in whether its DAG is complete for a period.
func (u Upstream) bearsOn(p Period, run model.RunSummary, now time.Time) bool {
	return slices.ContainsFunc(u.Needs(p, run.IntervalStart.Time, checkedAtOnce), func(n Need) bool {
		return u.counts(n, run) && (u.isFor(n, run, now) || !n.At.IsZero() && covers(run, n))
	})
}

func (u Upstream) checkNeed(n Need, h History, now time.Time) Completion {
	isFor := func(run model.RunSummary) bool { return u.isFor(n, run, now) }
	run, found := newest(h.Runs, func(run model.RunSummary) bool { return isFor(run) && u.counts(n, run) })
	if !found && !n.At.IsZero() {
		run, found = newest(h.Runs, func(run model.RunSummary) bool { return covers(run, n) && u.counts(n, run) })
	}

	c, slot := Completion{Need: n, Checksum: run.Recency}, "slot "+model.Stamp(n.At)
	if n.At.IsZero() {
		slot = "that date"
	}
	switch {
	case run.State == model.Succeeded && !run.Deleted():
		c.Run = run.RunID
	case run.State == model.Succeeded, !found && slices.Contains(h.Forgotten, n.Date):
	case found && !run.State.Ended():
		c.Lack = fmt.Sprintf("%s is open: run %s has not ended", slot, run.RunID)
	case found:
		c.Lack = fmt.Sprintf("%s has not succeeded: run %s %s", slot, run.RunID, run.State.Verb())
	default:
		c.Lack = slot + " is missing: it has had no run yet"
		if other, ok := newest(h.Runs, func(run model.RunSummary) bool { return isFor(run) && len(run.Overrides) > 0 }); ok {
			c.Lack = fmt.Sprintf("%s is missing: run %s does not count, since it overrides the parameter %q", slot, other.RunID, other.Overrides[0])
		}
	}
	return c
}

// counts reports whether a run has the parameters of a slot's trigger, and not those of a person or of another trigger.
func (u Upstream) counts(n Need, run model.RunSummary) bool {
	return len(run.Overrides) == 0 && (n.At.IsZero() || !slices.ContainsFunc(differing(u.spec, n.params, run.Params), func(name string) bool {
		return slices.Contains(u.telling, name)
	}))
}
