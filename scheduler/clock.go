package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const (
	// A clock that is set back by less than this is simply waited for.
	longestWaitForClock = 3 * time.Hour
	// Shorter, so that a waiting schedule is looked at again before it comes to slots that were leapt over.
	clockCheckEvery = time.Hour
)

const (
	waitsForClock = "the clock is behind slots that have passed; the schedule waits for it"
	farFromClock  = waitsForClock + " (if the clock is right, pause and resume the DAG)"
	rewound       = "the clock has come back from the future; the schedule carries on from now, and slots that ran early will not run again"
)

// noticeClockSetBack deals with cursors that are ahead of the clock: at start, when it steps back, and hourly.
func (s *Scheduler) noticeClockSetBack(ctx context.Context) error {
	r := s.store.Read(ctx)
	now := r.Now.Round(0) // Drops the monotonic reading, which never steps back.
	steppedBack := now.Before(s.lastTick)
	s.lastTick = now
	if !steppedBack && now.Sub(s.lastClockCheck) < clockCheckEvery {
		return nil
	}

	ahead, failure := r.CursorsBeyond(now.Add(MisfireThreshold))
	for _, cursor := range ahead {
		warning, err := store.Get(ctx, s.store, func(tx *store.Tx) (string, error) {
			return s.rewind(tx, triggerRef{cursor.DAG, cursor.TriggerKey})
		})
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s: %w", cursor.DAG, err))
		} else if warning != "" {
			s.log.Warn(warning, "dag", cursor.DAG, "had_reached", cursor.Passed.Time)
		}
	}
	s.lastClockCheck = now
	if failure != nil {
		s.lastClockCheck = time.Time{} // The next tick tries again.
	}
	return failure
}

// rewind takes a cursor back to now if the slots just ahead were leapt over, as a clock that was wrongly
// ahead does. If they ran, it is more likely the clock that is wrong now, and the cursor stays.
func (s *Scheduler) rewind(tx *store.Tx, ref triggerRef) (warning string, err error) {
	a, err := s.readActive(tx, ref)
	switch {
	case a == nil || err != nil:
		return "", err
	case countsFromAnchor(a.timetable.Trigger) && (farAhead(a.cursor.Passed.Time, tx.Now) || anchoredFarAhead(a, tx.Now)):
		return rewound, s.countFromNow(tx, a)
	case !a.cursor.Passed.After(tx.Now.Add(MisfireThreshold)):
		return "", nil
	case !farAhead(a.cursor.Passed.Time, tx.Now):
		return waitsForClock, nil
	}

	records, err := missedAhead(tx, a.cursor)
	soon, ok := a.timetable.Next(tx.Now.Add(longestWaitForClock))
	if err != nil || len(records) == 0 || ok && records[0].ScheduledAt.After(soon) {
		return farFromClock, err
	}
	if err := takeBack(tx, a.timetable, records); err != nil {
		return "", err
	}
	a.cursor.Passed = model.At(tx.Now)
	return rewound, s.aim(tx, a.timetable.Trigger, &a.cursor)
}

func farAhead(t, now time.Time) bool { return t.After(now.Add(longestWaitForClock)) }

// anchoredFarAhead finds a delay that began to count while the clock was ahead.
func anchoredFarAhead(a *activeTrigger, now time.Time) bool {
	latest := later(firstAnchor(a.timetable.Trigger, now), now.Add(a.timetable.Delay.Std()))
	return farAhead(a.cursor.Anchor.Time, latest)
}

// countFromNow starts a delay again. It has no fixed slots, so none can repeat.
func (s *Scheduler) countFromNow(tx *store.Tx, a *activeTrigger) error {
	if a.cursor.Passed.After(tx.Now) {
		a.cursor.Passed = model.At(tx.Now)
	}
	if a.cursor.Fired == 0 {
		return s.reanchor(tx, a, firstAnchor(a.timetable.Trigger, tx.Now))
	}
	return s.startDelay(tx, a)
}
