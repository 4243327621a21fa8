package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// firstIntervalStart starts an edited trigger's first interval at the last slot of its old form.
// By its own slots alone, some time would be in two intervals or in none. The cursor has not been moved yet.
func (s *Scheduler) firstIntervalStart(r *store.Reader, a *activeTrigger, first Slot) (time.Time, error) {
	armedAt := a.cursor.Passed.Time
	if a.cursor.Fired > 0 || !first.From.Before(armedAt) {
		return first.From, nil
	}
	if _, sole := soleTrigger(a.dag.DAG, first.Params); !sole {
		return first.From, nil
	}
	cursors, err := r.Cursors(a.dag.Name)
	if err != nil {
		return first.From, err
	}
	var start time.Time
	for _, cursor := range cursors {
		if cursor.Active || cursor.Fired == 0 {
			continue
		}
		last, err := s.lastSlotIfCurrent(r, cursor, first.Params, armedAt)
		if err != nil {
			return first.From, err
		}
		start = later(start, last)
	}
	if start.IsZero() || !start.Before(first.At) {
		return first.From, nil
	}
	return start, nil
}

// lastSlotIfCurrent gives the last slot of a retired trigger that had these parameters, and no further slot by a time.
// Otherwise, as after a pause, it gives the zero time.
func (s *Scheduler) lastSlotIfCurrent(r *store.Reader, cursor model.Cursor, params map[string]string, by time.Time) (time.Time, error) {
	run, found, err := r.LastOfTrigger(cursor.DAG, cursor.TriggerKey)
	if !found || err != nil {
		return time.Time{}, err
	}
	version, err := s.catalog.Version(r, run.VersionID)
	if err != nil {
		return time.Time{}, err
	}
	trigger, sole := soleTrigger(version.DAG, params)
	if !sole || triggerKey(trigger) != cursor.TriggerKey {
		return time.Time{}, nil
	}
	timetable, err := s.timetable(r, trigger, cursor.Anchor.Time)
	if err != nil {
		return time.Time{}, err
	}
	if next, ok := timetable.Next(run.IntervalEnd.Time); !ok || !next.After(by) {
		return time.Time{}, nil
	}
	return run.IntervalEnd.Time, nil
}

// soleTrigger finds the trigger with some parameters, if there is just one. Among several, none is known to replace another.
func soleTrigger(spec *dag.Spec, params map[string]string) (_ dag.Trigger, sole bool) {
	triggers := slices.DeleteFunc(slices.Clone(spec.Schedule), func(t dag.Trigger) bool { return !maps.Equal(t.Params, params) })
	if len(triggers) != 1 {
		return dag.Trigger{}, false
	}
	return triggers[0], true
}
