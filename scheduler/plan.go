package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/scheduler/calendar"
	"github.com/rota/rota/scheduler/cron"
)

// MisfireThreshold is how late a slot may be and still simply run.
const MisfireThreshold = 5 * time.Second

// maxCounted bounds the work of counting missed slots, however long the gap.
const maxCounted = 10_000

// Slot is a time that is to get a run. Its data interval goes from From to At.
type Slot struct {
	At, From time.Time
	Zone     *time.Location
	Params   map[string]string
	CatchUp  bool
}

// Date is the slot's date in its trigger's zone.
func (s Slot) Date() string { return s.At.In(s.Zone).Format(time.DateOnly) }

// Run starts the record of a run for the slot.
func (s Slot) Run(cause model.Cause) model.Run {
	return model.Run{
		Cause: cause, Date: s.Date(), ScheduledAt: model.At(s.At),
		IntervalStart: model.At(s.From), IntervalEnd: model.At(s.At),
	}
}

// Gap is consecutive slots that get no run. Count is 0 if they are too many to count.
type Gap struct {
	First, Last time.Time
	Count       int
}

// Plan accounts for every slot after a cursor, up to now.
type Plan struct {
	Missed *Gap   // Older than all of Fire.
	Fire   []Slot // Oldest first.
	Cursor model.Cursor
}

// Plan decides what becomes of the slots that are due. Its cost does not grow with the length of an outage.
func (t Timetable) Plan(cursor model.Cursor, now time.Time) Plan { return t.planSeen(cursor, now, now) }

// planSeen judges which slots are late by the time at which a server saw that one was due.
func (t Timetable) planSeen(cursor model.Cursor, seen, now time.Time) Plan {
	plan := Plan{Cursor: cursor}
	cutoff := seen.Add(-MisfireThreshold)
	if first, ok := t.nextFor(cursor); ok && first.Before(cutoff) {
		plan.Missed, plan.Fire = t.misfire(first, cutoff, t.runsLeft(cursor))
		if plan.Missed != nil {
			plan.Cursor.Passed = model.At(plan.Missed.Last)
		}
		for _, slot := range plan.Fire {
			plan.pass(slot)
		}
	}
	for {
		at, ok := t.nextFor(plan.Cursor)
		if !ok || at.After(now) {
			plan.Cursor.Next = model.At(at)
			break
		}
		slot := t.slot(at)
		plan.Fire = append(plan.Fire, slot)
		plan.pass(slot)
	}
	if countsFromAnchor(t.Trigger) && cursor.Fired > 0 && len(plan.Fire) > 0 {
		plan.Fire[0].From = cursor.Passed.Time
	}
	return plan
}

func (p *Plan) pass(slot Slot) {
	p.Cursor.Passed = model.At(slot.At)
	p.Cursor.Fired++
}

// misfire applies the trigger's policy to the slots from first until before cutoff.
func (t Timetable) misfire(first, cutoff time.Time, runsLeft int) (*Gap, []Slot) {
	wanted := 1
	switch t.Misfire {
	case dag.MisfireSkip:
		wanted = 0
	case dag.MisfireAll:
		wanted = min(t.MaxCatchup, runsLeft)
	}

	var fire []Slot
	newest, ok := t.lastBefore(cutoff), true
	for ok && !newest.Before(first) && len(fire) < wanted {
		slot := t.slot(newest)
		slot.CatchUp = true
		fire = append(fire, slot)
		newest, ok = slot.From, slot.From.Before(slot.At)
	}
	slices.Reverse(fire)
	if !ok || newest.Before(first) {
		return nil, fire
	}
	if t.Misfire == dag.MisfireOnce {
		fire[0].From = t.slot(first).From
	}
	return t.gap(first, newest), fire
}

func (t Timetable) gap(first, last time.Time) *Gap {
	gap := &Gap{First: first, Last: last}
	for at, ok := first, true; ok && !at.After(last); at, ok = t.Next(at) {
		if gap.Count++; gap.Count > maxCounted {
			gap.Count = 0
			break
		}
	}
	return gap
}

// nextFor gives the first slot that a cursor has not passed, unless the trigger has made all its runs.
func (t Timetable) nextFor(cursor model.Cursor) (time.Time, bool) {
	if t.runsLeft(cursor) <= 0 {
		return time.Time{}, false
	}
	return t.Next(cursor.Passed.Time)
}

func (t Timetable) runsLeft(cursor model.Cursor) int {
	switch {
	case countsFromAnchor(t.Trigger) && t.Delay == 0: // An initial delay alone.
		return 1 - cursor.Fired
	case t.Count > 0:
		return t.Count - cursor.Fired
	}
	return math.MaxInt
}

// Preview lists the times of PreviewSlots.
func Preview(trigger dag.Trigger, cal *calendar.Calendar, after time.Time, n int) []time.Time {
	times := []time.Time{}
	for _, slot := range PreviewSlots(trigger, cal, after, n) {
		times = append(times, slot.At)
	}
	return times
}

// PreviewSlots lists up to n slots of a trigger that takes effect at a time, as if its runs took no time.
func PreviewSlots(trigger dag.Trigger, cal *calendar.Calendar, after time.Time, n int) (slots []Slot) {
	cursor := model.Cursor{Passed: model.At(after)}
	for t := NewTimetable(trigger, cal, firstAnchor(trigger, after)); len(slots) < n; cursor.Fired++ {
		at, ok := t.nextFor(cursor)
		if !ok {
			break
		}
		slot := Slot{At: at, From: cursor.Passed.Time, Zone: t.Zone(), Params: t.Params}
		if len(slots) == 0 {
			slot = t.slot(at)
		}
		slots, cursor.Passed = append(slots, slot), model.At(at)
		if trigger.Delay > 0 {
			t = NewTimetable(trigger, cal, at.Add(trigger.Delay.Std()))
		}
	}
	return slots
}

// PreviewCron is PreviewSlots for an expression by itself.
func PreviewCron(schedule *cron.Schedule, zone *time.Location, after time.Time, n int) []Slot {
	t := Timetable{series: func(after time.Time) (time.Time, bool) { return schedule.Next(after, zone) }}
	return listSlots([]Timetable{t}, between(after, endOfTime), n)
}
