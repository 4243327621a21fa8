package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

func TestMisfirePoliciesChooseRunsAndIntervals(t *testing.T) {
	for policy, want := range map[string]struct {
		missed    string
		intervals []string
	}{
		"once":                {"missed 3: 11:00 to 13:00", []string{"10:00 to 14:00"}},
		"latest":              {"missed 3: 11:00 to 13:00", []string{"13:00 to 14:00"}},
		"skip":                {"missed 4: 11:00 to 14:00", nil},
		"all, max_catchup: 2": {"missed 2: 11:00 to 12:00", []string{"12:00 to 13:00", "13:00 to 14:00"}},
		"all":                 {"11:00", []string{"10:00 to 11:00", "11:00 to 12:00", "12:00 to 13:00", "13:00 to 14:00"}},
	} {
		t.Run(policy, func(t *testing.T) {
			w := setup(t, "10:30")
			w.define("schedule: {every: 1h, misfire: " + policy + "}")
			w.jump("14:30")
			w.live("15:00")
			require.Equal(t, want.missed, slotOf(w.runs()[0]))
			w.requireIntervals(append(want.intervals, "14:00 to 15:00")...)
		})
	}
}

func TestASlotMisfiresOnlyWhenOverFiveSecondsLate(t *testing.T) {
	w := setup(t, "10:30")
	w.define("schedule: {every: 1h, misfire: skip}")
	w.jump("11:00:05", "12:00:06")
	w.requireSlots("11:00", "missed 1: 12:00 to 12:00")
	require.Contains(t, w.runs()[1].Reason, "misfire: skip")
}

func TestCatchUpStopsAtTheEndOfATrigger(t *testing.T) {
	w := setup(t, "10:30")
	w.define("schedule: [{every: 1h, end: 2027-03-01 12:00}, {at: 2027-03-01 13:15}]")
	w.jump("20:00", "21:00")
	w.requireSlots("missed 1: 11:00 to 11:00", "12:00", "13:15")
}

func TestDaysOfDowntimeNeverStopASchedule(t *testing.T) {
	const slots = 3 * 24 * 60
	for policy, caughtUp := range map[string]int{"skip": 0, "once": 1, "all": 100} {
		t.Run(policy, func(t *testing.T) {
			w := setup(t, "10:00")
			w.define(`schedule: {cron: "* * * * *", misfire: ` + policy + "}\noverlap: queue\nmax_queued: 1")
			w.restart()
			w.jump("03-04 10:00:30", "03-04 10:01")
			runs := w.runs()
			require.Len(t, runs, 1+caughtUp+1)
			require.Equal(t, slots-caughtUp, runs[0].Slots)
			for _, run := range runs[1:] {
				require.Equal(t, model.Queued, run.State)
			}
			require.Equal(t, "03-04 10:01", slotOf(runs[len(runs)-1]))
		})
	}
}

func TestEachCaughtUpRunKeepsItsOwnDateOnRetry(t *testing.T) {
	w := setup(t, "10:00")
	w.define(`schedule: {cron: "0 2 * * *", timezone: Asia/Tokyo, misfire: all}`)
	w.jump("03-04 10:00")
	first := w.admitted()[0]
	w.end(first, model.Failed)
	w.set(at("03-04 12:00"))
	w.retry(first)
	w.requireStates("queued admitted queued")
	require.Equal(t, []string{"2027-03-02/2", "2027-03-03/1", "2027-03-04/1"},
		describe(w.runs(), func(run model.Run) string { return fmt.Sprint(run.Date, "/", run.Generation) }))
	w.requireIntervals("02-28 17:00 to 17:00", "17:00 to 03-02 17:00", "03-02 17:00 to 03-03 17:00")
	w.end(w.admitted()[0], model.Succeeded)
	w.requireStates("admitted succeeded queued")
}

func TestStalledWritesDoubleNoSlot(t *testing.T) {
	w := setup(t, "10:00")
	w.define("schedule: {every: 1m}")
	w.set(at("10:01"))
	var ticks errgroup.Group
	w.update(func(*store.Tx) error {
		// Each tick finds the slot due, and then waits for this transaction.
		for range 10 {
			other := w.secondServer()
			other.ring.add(triggerRef{"job", triggerKey(parseTrigger(t, "every: 1m"))}, at("10:01"))
			ticks.Go(func() error { return other.Tick(t.Context()) })
		}
		w.set(at("10:06:30"))
		return nil
	})
	require.NoError(t, ticks.Wait())
	w.requireSlots("missed 5: 10:01 to 10:05", "10:06")
	w.requireIntervals("10:00 to 10:06")
}

func (w *world) secondServer() *Scheduler {
	return New(w.store, catalog.New(), slog.New(slog.DiscardHandler))
}

func TestSchedulersSideBySideMakeOneRunPerSlot(t *testing.T) {
	const dags, seconds = 10, 20
	w := setup(t, "10:00")
	for i := range dags {
		w.defineAs(fmt.Sprint("job", i), "schedule: {every: 1s}")
	}
	servers := []*Scheduler{w.Scheduler, w.secondServer(), w.secondServer()}
	for second := range seconds {
		w.set(w.now().Add(time.Second))
		servers[second%len(servers)] = w.secondServer()
		var ticks errgroup.Group
		for _, server := range servers {
			ticks.Go(func() error { return server.Tick(t.Context()) })
		}
		require.NoError(t, ticks.Wait())
	}
	slots := map[string]bool{}
	for _, run := range w.runs() {
		slots[run.DAG+slotOf(run)] = true
	}
	require.Len(t, slots, dags*seconds)
	require.Len(t, w.runs(), dags*seconds)
	require.Len(t, w.admitted(), dags)
}

func TestAFiringThatIsUndoneIsRepeated(t *testing.T) {
	w := setup(t, "10:30")
	w.define("schedule: {every: 1h}")
	w.set(at("11:00"))
	crash := errors.New("crash")
	require.ErrorIs(t, w.store.Update(context.Background(), func(tx *store.Tx) error {
		return errors.Join(w.fire(tx, triggerRef{"job", triggerKey(parseTrigger(t, "every: 1h"))}), crash)
	}), crash)
	w.requireSlots()
	w.tick()
	w.requireSlots("11:00")
}

func TestADAGThatCannotBeReadStopsNoOther(t *testing.T) {
	w := setup(t, "10:30")
	w.define("schedule: {every: 1h}")
	w.defineAs("sound", "schedule: {every: 1h}")
	w.update(func(tx *store.Tx) error {
		cursors, err := tx.Cursors("job")
		require.NoError(t, err)
		cursors[0].Passed = model.At(at("23:00"))
		require.NoError(t, swap(tx, &cursors[0]))
		broken := model.Version{Kind: "dag", Name: "job", File: "job.yaml", Source: []byte("[")}
		require.NoError(t, tx.AddVersion(&broken))
		return tx.SaveDefinition(model.Definition{Kind: "dag", Name: "job", VersionID: broken.ID})
	})
	w.set(at("11:00"))
	require.ErrorContains(t, w.Tick(t.Context()), "stored version 2 of job")
	w.requireSlots("11:00")
}
