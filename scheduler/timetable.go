package scheduler

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/scheduler/calendar"
)

// Timetable is the slots of one trigger under its calendar.
type Timetable struct {
	dag.Trigger
	series      calendar.Series // Knows nothing of first and last.
	first, last time.Time       // Each is zero if there is no such bound.
}

var moves = map[dag.Excluded]calendar.Move{
	dag.ExcludedDrop:     calendar.Drop,
	dag.ExcludedNext:     calendar.Next,
	dag.ExcludedPrevious: calendar.Previous,
}

// NewTimetable joins a trigger with its calendar, if it has one, and with its cursor's anchor.
func NewTimetable(trigger dag.Trigger, cal *calendar.Calendar, anchor time.Time) Timetable {
	zone := trigger.Zone()
	start := trigger.Start.In(zone)
	t := Timetable{Trigger: trigger, first: later(start, anchor), last: trigger.End.EndIn(zone)}
	under := func(base calendar.Series, move calendar.Move) calendar.Series {
		if cal == nil {
			return base
		}
		return cal.Apply(base, zone, move)
	}

	switch move := moves[trigger.Excluded]; {
	case trigger.Cron != "":
		t.series = under(func(after time.Time) (time.Time, bool) { return trigger.CronSchedule().Next(after, zone) }, move)
	case trigger.Every > 0:
		origin := start
		if origin.IsZero() {
			origin = later(anchor, time.Unix(0, 0))
		}
		t.series = under(grid(origin, trigger.Every.Std()), move)
	case trigger.At != "":
		t.series = under(only(trigger.At.In(zone), true), move)
	case anchor.IsZero(): // A fixed delay whose run has not ended.
		t.series = only(time.Time{}, false)
	default:
		allowedSeconds := under(grid(time.Unix(0, 0), time.Second), calendar.Drop)
		t.series = only(allowedSeconds(justBefore(t.first)))
	}
	return t
}

// Next gives the first slot after a time.
func (t Timetable) Next(after time.Time) (time.Time, bool) {
	if after.Before(t.first) {
		after = justBefore(t.first)
	}
	slot, ok := t.series(after)
	if !ok || !t.last.IsZero() && slot.After(t.last) {
		return time.Time{}, false
	}
	return slot, true
}

// Previous gives the last slot before a time. It looks back past the trigger's start,
// so that the first run has a data interval like the others.
func (t Timetable) Previous(before time.Time) (time.Time, bool) {
	slotAfter := func(second int64) bool {
		slot, ok := t.series(time.Unix(second, 0))
		return ok && slot.Before(before)
	}
	// Gallop back until a slot lies after low, then close in on the last such second.
	low, high := before.Unix(), before.Unix()
	for stride := int64(2); !slotAfter(low); stride *= 8 {
		if low <= 0 {
			return time.Time{}, false
		}
		low, high = max(low-stride, 0), low
	}
	for high-low > 1 {
		if middle := low + (high-low)/2; slotAfter(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return t.series(time.Unix(low, 0))
}

// lastBefore is Previous up to the trigger's end. It gives the zero time if there is no such slot.
func (t Timetable) lastBefore(before time.Time) time.Time {
	if !t.last.IsZero() && t.last.Before(before) {
		before = t.last.Add(time.Nanosecond)
	}
	if slot, ok := t.Previous(before); ok {
		return slot
	}
	return time.Time{}
}

// slot gives the slot at a time its data interval.
func (t Timetable) slot(at time.Time) Slot {
	from, ok := t.Previous(at)
	if !ok {
		from = at
	}
	return Slot{At: at, From: from, Zone: t.Zone(), Params: t.Params}
}

// countsFromAnchor reports whether a trigger has one slot at a time, and no fixed ones.
func countsFromAnchor(trigger dag.Trigger) bool {
	return trigger.Cron == "" && trigger.Every == 0 && trigger.At == ""
}

// firstAnchor is the anchor of a trigger that takes effect now.
func firstAnchor(trigger dag.Trigger, now time.Time) time.Time {
	nextSecond := now.Truncate(time.Second).Add(time.Second)
	switch {
	case trigger.InitialDelay != nil:
		return nextSecond.Add(trigger.InitialDelay.Std())
	case countsFromAnchor(trigger):
		return nextSecond
	}
	return time.Time{}
}

// triggerKey names a trigger by what it says, so that editing the rest of the file leaves its cursor alone.
func triggerKey(trigger dag.Trigger) string {
	sum := sha256.Sum256([]byte(trigger.Identity()))
	return hex.EncodeToString(sum[:8])
}

func grid(origin time.Time, period time.Duration) calendar.Series {
	step := int64(period / time.Second)
	return func(after time.Time) (time.Time, bool) {
		past := ((after.Unix()-origin.Unix())%step + step) % step
		return time.Unix(after.Unix()-past+step, 0), true
	}
}

func only(slot time.Time, exists bool) calendar.Series {
	return func(after time.Time) (time.Time, bool) { return slot, exists && slot.After(after) }
}

func justBefore(t time.Time) time.Time { return t.Add(-time.Nanosecond) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
