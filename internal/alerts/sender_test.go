package alerts

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const withRecovery = "alerts: {on: [failure, recovery], to: hook}"

func TestAJobThatFailsEverySecondSendsFewMessagesThatCountEveryRun(t *testing.T) {
	w := setup(t)
	w.job("alerts: hook")
	for range 600 {
		w.run(model.Failed)
		w.after(time.Second)
	}
	w.after(15 * time.Minute)
	var counts []int
	for _, message := range w.messages() {
		counts = append(counts, message.Count)
	}
	require.Equal(t, []int{1, 9, 60, 300, 230}, counts)
	last := w.messages()[4]
	require.Equal(t, "job failed (230 times)", last.Title)
	require.Len(t, last.Runs, 20)
	require.Equal(t, w.newestRun(), last.Run)

	w.after(2 * time.Hour)
	w.run(model.Failed)
	w.after(0)
	require.Len(t, w.messages(), 6, "after a calm, a failure is news")
}

func TestTheLastWordOnAFlappingJobIsTheTrueOne(t *testing.T) {
	for last, want := range map[model.State]string{model.Failed: "failure", model.Succeeded: "recovery"} {
		w := setup(t)
		w.job(withRecovery)
		for range 100 {
			for _, state := range []model.State{model.Failed, model.Succeeded} {
				w.run(state)
				w.after(time.Second)
			}
		}
		w.run(last)
		w.after(time.Hour)
		events := w.events()
		require.Equal(t, want, events[len(events)-1])
		require.Less(t, len(events), 15)
	}
}

func TestAHeldRecoveryIsNotToldAfterANewSortOfTrouble(t *testing.T) {
	w := setup(t)
	w.job(withRecovery)
	for _, state := range []model.State{model.Failed, model.Succeeded, model.Failed, model.Succeeded, model.TimedOut} {
		w.run(state)
		w.after(time.Second)
	}
	w.after(time.Hour)
	require.Equal(t, []string{"failure", "recovery", "failure", "recovery", "timeout"}, w.events())
}

func TestRecoveryIsToldOnceAndNotForAnOlderSlot(t *testing.T) {
	w := setup(t)
	w.job(withRecovery)
	w.run(model.Succeeded)
	w.run(model.TimedOut)
	w.end(w.trigger("job", "2027-01-01"), model.Succeeded)
	w.run(model.Cancelled)
	w.after(time.Minute)
	require.Equal(t, []string{"timeout"}, w.events())
	w.run(model.Succeeded)
	w.run(model.Succeeded)
	w.after(time.Hour)
	require.Equal(t, []string{"timeout", "recovery"}, w.events())
	require.Equal(t, 1, w.messages()[1].Count)
}

func TestARecoveryWaitsForTheFailureThatIsBeingRetried(t *testing.T) {
	w := setup(t)
	w.job(withRecovery)
	w.down.Store(true)
	w.run(model.Failed)
	for range 100 {
		w.after(time.Second)
	}
	require.Equal(t, 6, w.stored()[0].Tries, "after 0, 2, 6, 14, 30 and 62 seconds")
	w.down.Store(false)
	w.run(model.Succeeded)
	w.after(time.Second)
	require.Empty(t, w.events())
	w.after(time.Minute)
	require.Equal(t, []string{"failure", "recovery"}, w.events())
}

func TestAnAlertIsAbandonedAfterDaysAndPrunedAfterAMonth(t *testing.T) {
	w := setup(t)
	w.job("alerts: hook")
	w.down.Store(true)
	w.run(model.Failed)
	for range 72 {
		w.after(time.Hour)
	}
	require.Equal(t, model.DeliveryPending, w.stored()[0].Delivery)
	w.after(time.Hour)
	require.NoError(t, w.prune(t.Context()))
	require.Equal(t, model.DeliveryAbandoned, w.stored()[0].Delivery)
	require.Contains(t, w.stored()[0].DeliveryError, "503")

	w.run(model.Failed)
	w.after(31 * 24 * time.Hour)
	require.NoError(t, w.prune(t.Context()))
	require.Len(t, w.stored(), 1)
	require.Equal(t, model.DeliveryPending, w.stored()[0].Delivery)
}

func TestAnAlertIsUndoneWithItsCause(t *testing.T) {
	w := setup(t)
	w.job("alerts: hook")
	id := w.trigger("job", "")
	require.Error(t, w.Store.Update(t.Context(), func(tx *store.Tx) error {
		run, _ := tx.Run(id)
		require.NoError(t, w.scheduler.End(tx, run, model.Outcome{State: model.Failed}))
		return errors.New("the disk is full")
	}))
	require.Empty(t, w.stored())
}

func TestServersThatShareAStoreSendEachAlertOnce(t *testing.T) {
	w := setup(t)
	for i := range 30 {
		w.define(fmt.Sprint("job", i), "alerts: hook\nsteps: {a: {run: x}}")
		w.end(w.trigger(fmt.Sprint("job", i), ""), model.Failed)
	}
	var servers sync.WaitGroup
	for range 4 {
		servers.Go(func() { assert.NoError(t, w.round(t.Context(), "hook")) })
	}
	servers.Wait()
	require.Len(t, w.messages(), 30)
}

func TestManyAlertsAtOnceReachAChatInAsFewDigestsAsHoldThem(t *testing.T) {
	w := setup(t)
	w.define("hook", "kind: channel\nslack: "+w.url)
	for i := range 100 {
		w.define(fmt.Sprint("job", i), "alerts: hook\nsteps: {a: {run: x}}")
		w.end(w.trigger(fmt.Sprint("job", i), ""), model.Failed)
	}
	pending := func() bool {
		return slices.ContainsFunc(w.stored(), func(alert model.Alert) bool { return alert.Delivery != model.DeliveryDone })
	}
	w.after(0)
	require.True(t, pending(), "what did not fit waits")
	w.after(time.Second)
	require.False(t, pending())
	require.Len(t, w.messages(), 2)
}

func TestAClockThatWasAheadSilencesNothing(t *testing.T) {
	w := setup(t)
	w.job("alerts: hook")
	w.run(model.Failed)
	w.after(0)
	w.run(model.Failed)
	w.after(-24 * time.Hour)
	w.run(model.Failed)
	w.after(0)
	require.Len(t, w.messages(), 3)
}
