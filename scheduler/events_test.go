package scheduler

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

func (w *world) publish(name, key, payload string) (runs []model.Run, repeated bool) {
	w.update(func(tx *store.Tx) (err error) {
		runs, repeated, err = w.Publish(tx, model.Event{Name: name, Key: key, Payload: payload}, "ann")
		return err
	})
	return runs, repeated
}

func TestTheSameEventKeyTwiceGivesTheSameRuns(t *testing.T) {
	w := setup(t, "10:00")
	w.define("events: [exported]")
	w.defineAs("other", "events: [exported, archived]")
	w.defineAs("deaf", "events: [archived]")
	first, repeated := w.publish("exported", "k", `{"n":1}`)
	require.False(t, repeated)
	require.Equal(t, []string{"job", "other"}, describe(first, func(run model.Run) string { return run.DAG }))

	w.restart()
	second, repeated := w.publish("exported", "k", `{"n":2}`)
	require.True(t, repeated)
	require.Equal(t, first, second)
	event, err := w.read().Event(second[0].EventID)
	require.NoError(t, err)
	require.JSONEq(t, `{"n":1}`, event.Payload)

	_, repeated = w.publish("archived", "k", "{}")
	require.False(t, repeated)
	require.Len(t, w.runs(), 4)
}

func TestEventsWithNoKeyAreNeverRepeats(t *testing.T) {
	w := setup(t, "10:00")
	w.define("events: [exported]")
	w.publish("exported", "", "{}")
	w.publish("exported", "", "{}")
	w.requireStates("admitted queued")
}

func TestAnEventLeavesASkippedRunOfAPausedDAGAndNoneOfADeletedOne(t *testing.T) {
	w := setup(t, "10:00")
	w.define("events: [exported]")
	w.pause()
	w.publish("exported", "1", "{}")
	w.delete()
	w.publish("exported", "2", "{}")
	w.requireStates("skipped")
	require.Equal(t, "the DAG was paused", w.runs()[0].Reason)
}

func TestAnOfferThatLacksAParamLeavesAFailedRun(t *testing.T) {
	w := setup(t, "10:00")
	w.define("params: {rows: {type: int}}")
	w.withJob(func(tx *store.Tx, live catalog.Live) error {
		return w.Offer(tx, live, model.Run{Cause: model.ByParent, ScheduledAt: model.At(tx.Now)})
	})
	w.requireStates("failed")
	require.Contains(t, w.runs()[0].Reason, `"rows" is required`)
}
