package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

const (
	// rechecksAtOnce keeps a transaction short: the run of an upstream costs a few queries.
	rechecksAtOnce = 100
	// An edit of a schedule further upstream leaves no recheck, and is found within this.
	longestCursorRest = time.Hour
	// mostDatesOpened bounds the work after any length of outage.
	mostDatesOpened = 400
)

// takeRechecks makes pending, and due for a check, the slots that there is news of.
func (f *follower) takeRechecks() error {
	rechecks, err := f.tx.TakeRechecks(f.Name, rechecksAtOnce)
	if err != nil {
		return err
	}
	var ids []string
	for _, recheck := range rechecks {
		ids = append(ids, recheck.RunID)
	}
	all := slices.Contains(ids, "")
	if all {
		err = f.tx.CheckAllPending(f.Name)
	}
	if err == nil && followsDates(f.DAG) {
		err = f.passDates(all)
	}
	if err != nil {
		return err
	}
	runs, err := f.r.RunsNamed(ids)
	if err != nil {
		return err
	}
	slices.SortFunc(runs, func(a, b model.Run) int { return cmp.Compare(a.Seq, b.Seq) })
	var own []model.Run
	for _, run := range runs {
		if i := slices.Index(f.DAG.After, run.DAG); i >= 0 {
			if err := f.noteUpstreamRun(f.upstreams[i], run); err != nil {
				return err
			}
		} else if run.DAG == f.Name {
			own = append(own, run)
		}
	}
	return f.noteOwnRuns(own)
}

// slotOf gives the pending slot that one of the DAG's runs belongs to, as it is when new.
func (f *follower) slotOf(run model.Run) model.PendingSlot {
	if len(f.DAG.Schedule) == 0 {
		run.ScheduledAt = model.At(midnight(run.Date))
	}
	return model.PendingSlot{DAG: f.Name, Slot: run.ScheduledAt, Date: run.Date}
}

// pendingSet holds slots by their times.
type pendingSet map[int64]model.PendingSlot

func newPendingSet(slots []model.PendingSlot) pendingSet {
	set := pendingSet{}
	for _, slot := range slots {
		set[slot.Slot.UnixMilli()] = slot
	}
	return set
}

func (set pendingSet) or(fresh model.PendingSlot) (slot model.PendingSlot, known bool) {
	if slot, known = set[fresh.Slot.UnixMilli()]; known {
		return slot, true
	}
	return fresh, false
}

func (f *follower) toCheck(set pendingSet, slot model.PendingSlot) error {
	slot.CheckAt = model.At(f.tx.Now)
	set[slot.Slot.UnixMilli()] = slot
	return f.tx.SavePending(slot)
}

// noteOwnRuns is for runs that are blocked, and for those that `after` did not let through, such as a person's.
func (f *follower) noteOwnRuns(runs []model.Run) error {
	var times []model.Time
	for _, run := range runs {
		times = append(times, f.slotOf(run).Slot)
	}
	stored, err := f.r.PendingAt(f.Name, times)
	if err != nil {
		return err
	}
	set := newPendingSet(stored)
	for _, run := range runs {
		slot, known := set.or(f.slotOf(run))
		if !known && run.BlockedBy != model.BlockedByAfter {
			continue
		}
		summary, err := f.summary(f.r, run)
		if err != nil {
			return err
		}
		if run.State == model.Succeeded && didWork(summary) && run.EventID == 0 && !run.StartedAt.Before(slot.OwedAt.Time) {
			slot.OwedAt = model.Time{}
		}
		if err := f.toCheck(set, slot); err != nil {
			return err
		}
	}
	return nil
}

// noteUpstreamRun finds the slots that a run counts for: those that are pending or have run, and the dates that it is for.
func (f *follower) noteUpstreamRun(u Upstream, run model.Run) error {
	summary, err := f.summary(f.r, run)
	if err != nil || len(summary.Overrides) > 0 {
		return err
	}
	from, until := u.reach(run, !followsDates(f.DAG))
	candidates, err := f.r.RunsReaching(f.Name, model.At(from), model.At(until))
	if err != nil {
		return err
	}
	stored, err := f.r.PendingBetween(f.Name, model.At(from), model.At(later(until, lastSlot(candidates).Add(time.Millisecond))))
	if err != nil {
		return err
	}
	set, redoneTogether := newPendingSet(stored), map[int64]bool{}
	for _, own := range candidates {
		if run.Backfill != "" && own.Backfill == run.Backfill && run.Generation == 1 {
			redoneTogether[f.slotOf(own).Slot.UnixMilli()] = true
		}
	}
	if followsDates(f.DAG) {
		candidates = datesOf(candidates, stored, u.datesOf(summary))
	}
	for _, own := range candidates {
		if !u.bearsOn(periodOf(f.DAG, own), summary, f.r.Now) {
			continue
		}
		slot, known := set.or(f.slotOf(own))
		switch inBackfill := redoneTogether[slot.Slot.UnixMilli()]; {
		case run.State.Ended() && didWork(summary) && !inBackfill:
			slot.OwedAt, slot.StartedBy = run.EndedAt, cmp.Or(run.StartedBy, slot.StartedBy)
		case !known && (run.State.Ended() || inBackfill || !followsDates(f.DAG)):
			continue
		}
		if slot.CountsFrom.IsZero() && run.Backfill == "" && followsDates(f.DAG) {
			slot.CountsFrom = askedFor(run)
		}
		if err := f.toCheck(set, slot); err != nil {
			return err
		}
	}
	return nil
}

// askedFor is when a run became due. What is asked for by hand is not late because its date is old.
func askedFor(run model.Run) model.Time {
	switch {
	case run.Generation > 1:
		return cmp.Or(run.StartedAt, run.EndedAt)
	case bySchedule(run.Cause):
		return run.ScheduledAt
	}
	return run.CreatedAt
}

func lastSlot(runs []model.Run) (last time.Time) {
	for _, run := range runs {
		last = later(last, run.ScheduledAt.Time)
	}
	return last
}

// datesOf gives a run for each date, once.
func datesOf(runs []model.Run, pending []model.PendingSlot, more []string) (ofDates []model.Run) {
	dates := map[string]bool{}
	for _, run := range runs {
		dates[run.Date] = true
	}
	for _, slot := range pending {
		dates[slot.Date] = true
	}
	for _, date := range more {
		dates[date] = true
	}
	for _, date := range slices.Sorted(maps.Keys(dates)) {
		ofDates = append(ofDates, runOfDate(date))
	}
	return ofDates
}

// passDates makes a date pending when a schedule upstream has its first slot on it, so that its deadline counts even if nothing runs.
func (f *follower) passDates(evenIfNotDue bool) error {
	now := f.tx.Now
	cursor, found, err := f.r.DateCursor(f.Name)
	if err != nil || !found || cursor.Next.After(now) && !evenIfNotDue {
		return err
	}
	timetables, err := f.sources()
	if err != nil {
		return err
	}
	var opened []model.PendingSlot
	var times []model.Time
	next := now.Add(longestCursorRest)
	for _, t := range timetables {
		at, ok := t.Next(later(cursor.Passed.Time, now.Add(-mostDatesOpened*day)))
		for ok && !at.After(now) {
			slot := f.slotOf(model.Run{Date: Slot{At: at, Zone: t.Zone()}.Date()})
			slot.CountsFrom = model.At(at)
			opened, times = append(opened, slot), append(times, slot.Slot)
			at, ok = t.Next(dag.Moment(slot.Date).EndIn(t.Zone()))
		}
		if ok {
			next = earlier(next, at)
		}
	}
	stored, err := f.r.PendingAt(f.Name, times)
	set := newPendingSet(stored)
	for _, fresh := range opened {
		if slot, known := set.or(fresh); err == nil && (!known || slot.CountsFrom.IsZero()) {
			slot.CountsFrom = fresh.CountsFrom
			err = f.toCheck(set, slot)
		}
	}
	if err != nil {
		return err
	}
	return f.tx.SaveDateCursor(model.DateCursor{DAG: f.Name, Passed: model.At(later(now, cursor.Passed.Time)), Next: model.At(next)})
}
