package scheduler

import (
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/scheduler/calendar"
)

// maxMovedAtOnce bounds the search for the slot that a calendar has moved to a time.
const maxMovedAtOnce = 100

// firedBeforeEdit gives the time at which a slot has already been fired, under the calendar as it was then, or the zero time.
// The last working day of a month must not come twice because a holiday was withdrawn in between.
func (s *Scheduler) firedBeforeEdit(r *store.Reader, name, key string, t Timetable, slot time.Time) (time.Time, error) {
	if t.Calendar == "" || moves[t.Excluded] == calendar.Drop || t.Cron == "" && t.At == "" {
		return time.Time{}, nil
	}
	last, found, err := r.LastOfTrigger(name, key)
	if !found || err != nil {
		return time.Time{}, err
	}
	id, err := r.VersionAt(string(dag.KindCalendar), t.Calendar, last.CreatedAt)
	if id == 0 || err != nil {
		return time.Time{}, err
	}
	then, err := s.catalog.Version(r, id)
	if err != nil {
		return time.Time{}, err
	}
	now, err := s.catalog.Newest(r, dag.KindCalendar, t.Calendar)
	if err != nil || now.ID == then.ID {
		return time.Time{}, err
	}
	earlier := earlierPlace(t.Trigger, then.Calendar, now.Calendar, slot)
	if earlier.IsZero() {
		return earlier, nil
	}
	date := earlier.In(t.Zone()).Format(time.DateOnly)
	runs, err := r.RunsOfDates(name, date, date)
	if !slices.ContainsFunc(runs, func(run model.Run) bool {
		return run.TriggerKey == key && run.ScheduledAt.Equal(earlier) && run.State != model.Missed
	}) {
		return time.Time{}, err
	}
	return earlier, err
}

// earlierPlace gives the earlier time to which an old calendar took the slot that a new one puts at a time, or the zero time.
// One that it merged with another slot has had no run of its own.
func earlierPlace(trigger dag.Trigger, old, current *calendar.Calendar, slot time.Time) time.Time {
	plain, move := NewTimetable(trigger, nil, time.Time{}), moves[trigger.Excluded]
	placeOf := func(cal *calendar.Calendar, own time.Time) time.Time {
		place, _ := cal.Apply(only(own, true), trigger.Zone(), move)(own.AddDate(-1, 0, 0))
		return place
	}
	step, own := plain.series, justBefore(slot)
	if move == calendar.Next {
		step, own = plain.Previous, slot.Add(time.Second)
	}
	for range maxMovedAtOnce {
		var found bool
		if own, found = step(own); !found {
			break
		}
		if placeOf(current, own).Equal(slot) {
			earlier := placeOf(old, own)
			other, _ := plain.series(justBefore(earlier))
			if earlier.Before(slot) && (earlier.Equal(own) || !other.Equal(earlier)) {
				return earlier
			}
			break
		}
	}
	return time.Time{}
}
