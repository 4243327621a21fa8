package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/testdb"
)

func TestOnlyAnUnbrokenWaitInTheBacklogIsForgiven(t *testing.T) {
	trigger, seen := triggerRef{"job", "key"}, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	b := backlog{triggers: map[triggerRef]firing{}}
	due := map[triggerRef]struct{}{trigger: {}}
	require.Len(t, b.add(due, seen), 1)
	now := seen
	for range 60 {
		now = now.Add(time.Second)
		require.Empty(t, b.add(due, now), "it is fired once at a time")
	}
	require.Equal(t, seen, b.seenAt(trigger, now))

	thawed := now.Add(time.Hour)
	require.Equal(t, thawed, b.seenAt(trigger, thawed), "a frozen server has not been watching")
	b.add(nil, thawed)
	require.Equal(t, thawed, b.seenAt(trigger, thawed))

	b.end([]triggerRef{trigger}, nil)
	require.Len(t, b.add(due, thawed), 1)
}

func TestALockedDAGDelaysNoOtherAndMissesNoSlot(t *testing.T) {
	url := testdb.Postgres(t)
	w := setup(t, "10:30")
	w.url = url
	w.restart()
	const source = "overlap: allow\nschedule: {every: 5s, start: 2027-03-01T11:00:00Z, misfire: skip}"
	w.define(source)
	w.defineAs("other", source)
	w.jump("10:59:59")
	require.NoError(t, w.store.Update(t.Context(), func(tx *store.Tx) error {
		for second := range 12 {
			if _, err := tx.AnyRunInLine("job"); err != nil { // This locks it, and keeps the transaction from idling.
				return err
			}
			w.set(at("11:00").Add(time.Duration(second) * time.Second))
			require.NoError(t, w.Scheduler.tick(t.Context(), func() {}))
			require.Eventually(t, func() bool {
				others, err := w.read().AdmittedRuns("other")
				return err == nil && len(others) == second/5+1
			}, time.Minute, time.Millisecond)
		}
		require.Len(t, w.runs(), 3)
		return nil
	}))
	w.firing.Wait()
	w.tick()
	w.requireSlots("11:00", "11:00", "11:00:05", "11:00:05", "11:00:10", "11:00:10")
	for _, run := range w.runs() {
		require.Equal(t, model.BySchedule, run.Cause)
	}
}

func TestFiringWaitsForAnApplyOnNoConnectionThatPulsesNeed(t *testing.T) {
	url := testdb.Postgres(t)
	w := setup(t, "10:30")
	w.url = url
	w.restart()
	const source = "schedule: {every: 1h, start: 2027-03-01T11:00:00Z}"
	w.define(source)
	w.defineAs("other", source)
	w.jump("10:59:59")
	w.set(at("11:00"))
	cursors, err := w.read().CursorsDueBy(w.now())
	require.NoError(t, err)
	var triggers []triggerRef
	for _, cursor := range cursors {
		triggers = append(triggers, triggerRef{cursor.DAG, cursor.TriggerKey})
	}
	w.update(func(apply *store.Tx) error {
		apply.LockDefinitions()
		if _, err := apply.Definitions(); err != nil {
			return err
		}
		left, err := store.Get(t.Context(), w.store.Urgent(), func(tx *store.Tx) ([]triggerRef, error) { return w.fireUnlocked(tx, triggers) })
		require.Equal(t, triggers, left)
		w.firing.Go(func() { w.fireTogether(t.Context(), triggers) })
		return err
	})
	w.firing.Wait()
	w.requireSlots("11:00", "11:00")
}
