package scheduler

import (
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// Period is what a run needs another DAG to be complete for: its date, and its data interval if that comes from a schedule.
type Period struct {
	Date     string
	From, To time.Time
}

// Upstream is the schedule of a DAG that another depends on. Its methods are pure.
type Upstream struct {
	spec       *dag.Spec
	timetables []Timetable
	keys       []string // Of all its triggers.
	telling    []string // The parameters in which its triggers differ.
}

// NewUpstream joins a DAG with the timetables of its triggers that have fixed slots.
func NewUpstream(spec *dag.Spec, timetables []Timetable) Upstream {
	u := Upstream{spec: spec, timetables: timetables}
	for _, trigger := range spec.Schedule {
		u.keys = append(u.keys, triggerKey(trigger))
	}
	for name := range spec.Params {
		if slices.ContainsFunc(spec.Schedule, func(t dag.Trigger) bool { return !u.agree(t.Params, spec.Schedule[0].Params, name) }) {
			u.telling = append(u.telling, name)
		}
	}
	return u
}

// agree reports whether the runs of two triggers have the same value of each named parameter.
func (u Upstream) agree(a, b map[string]string, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		one, _ := valueFor(u.spec, a, name)
		other, _ := valueFor(u.spec, b, name)
		return one != other
	})
}

// Need is one slot that counts. Where a DAG has no slots, the date is the slot, and At is zero.
type Need struct {
	Date string
	At   time.Time

	params map[string]string // Its trigger's.
	until  time.Time         // A hand-run before this repairs it.
	alone  bool              // Its date has no other slot with these parameters.
}

// Needs lists, oldest first, the slots that count for a period: about limit of them, from a time on.
func (u Upstream) Needs(p Period, since time.Time, limit int) []Need {
	counted, found := u.window(p)
	if !found {
		return []Need{{Date: p.Date}}
	}
	slots := listSlots(u.timetables, counted.since(since), limit)
	if len(slots) > limit { // Past this, one trigger's list may have been cut short.
		last := slots[limit-1].At
		slots = slices.DeleteFunc(slots, func(slot Slot) bool { return slot.At.After(last) })
	}
	needs := make([]Need, len(slots))
	for i, slot := range slots {
		needs[i] = u.need(slot)
	}
	return needs
}

func (u Upstream) window(p Period) (_ window, found bool) {
	date := dates(p.Date, p.Date)
	instants := u.instants(date)
	interval := between(p.From, p.To)
	switch {
	case instants == 1, instants > 1 && p.To.IsZero():
		return date, true
	case instants > 1 && u.instants(interval) > 0:
		return interval, true
	}
	var latest Slot
	for _, t := range u.timetables {
		before := p.To.Add(time.Nanosecond)
		if instants == 0 {
			before = dag.Moment(p.Date).In(t.Zone())
		}
		if at := t.lastBefore(before); at.After(latest.At) && !at.Before(t.first) {
			latest = Slot{At: at, Zone: t.Zone()}
		}
	}
	if latest.At.IsZero() {
		return nil, false
	}
	// Saturday's run needs all of Friday's hours that are in its interval.
	if u.instants(interval) > 0 && u.instants(dates(latest.Date(), latest.Date())) > 1 {
		return interval, true
	}
	return between(justBefore(latest.At), latest.At), true
}

// instants counts the times in a window at which a slot is due, as 0, 1 or more.
func (u Upstream) instants(w window) int {
	return len(slices.CompactFunc(listSlots(u.timetables, w, 2), func(a, b Slot) bool { return a.At.Equal(b.At) }))
}

func (u Upstream) need(slot Slot) Need {
	n := Need{Date: slot.Date(), At: slot.At.In(slot.Zone), params: slot.Params}
	n.until = dag.Moment(n.Date).EndIn(slot.Zone).Add(time.Millisecond)
	n.alone = true
	for _, t := range u.timetables {
		if !u.agree(t.Params, slot.Params, u.telling...) {
			continue
		}
		if next, ok := t.Next(slot.At); ok && next.Before(n.until) {
			n.until, n.alone = next, false
		} else if first, ok := t.Next(justBefore(dag.Moment(n.Date).In(slot.Zone))); ok && first.Before(slot.At) {
			n.alone = false
		}
	}
	return n
}

// ranFor reports whether a run was made for a slot, whatever its parameters. After an edit of the schedule,
// a date's only slot is not owed again: the run at the old time stands for it.
func (u Upstream) ranFor(n Need, run model.RunSummary, now time.Time) bool {
	ofOldSchedule := run.Cause == model.ByBackfill || bySchedule(run.Cause) && !slices.Contains(u.keys, run.TriggerKey)
	return run.ScheduledAt.Equal(n.At) || n.alone && run.Date == n.Date && ofOldSchedule && !n.At.After(now)
}

// covers reports whether a successful run's interval holds a slot.
func covers(run model.RunSummary, n Need) bool {
	return run.State == model.Succeeded && run.IntervalStart.Before(n.At) && !run.ScheduledAt.Before(n.At)
}

// hasDate reports whether a date has a slot of its own, or is itself the slot.
func (u Upstream) hasDate(date string) bool {
	if u.instants(dates(date, date)) > 0 {
		return true
	}
	_, hasEarlier := u.window(Period{Date: date})
	return !hasEarlier
}

// datesOf lists the dates with slots of their own that a run may be for, or cover.
func (u Upstream) datesOf(run model.RunSummary) (list []string) {
	last := midnight(run.Date)
	for at := last; at.Equal(last) || at.After(run.IntervalStart.Add(-2*day)) && last.Sub(at) < mostDatesOpened*day; at = at.Add(-day) {
		if date := at.Format(time.DateOnly); u.hasDate(date) {
			list = append(list, date)
		}
	}
	return list
}

// reach bounds the runs that a run may bear on, in any zone: their slots are from one time on, and their intervals start before the other.
// The bounds can be tighter for runs whose intervals come from a schedule.
func (u Upstream) reach(run model.Run, byInterval bool) (from, until time.Time) {
	date := midnight(run.Date)
	if len(u.timetables) == 0 {
		return date.Add(-day), date.Add(2 * day)
	}
	next := endOfTime
	for _, t := range u.timetables {
		if at, ok := t.Next(run.ScheduledAt.Time); ok {
			next = earlier(next, at)
		}
	}
	if byInterval && u.instants(dates(run.Date, run.Date)) > 1 {
		return run.IntervalStart.Time, next
	}
	return earlier(date, run.IntervalStart.Time).Add(-2 * day), later(date, next).Add(2 * day)
}
