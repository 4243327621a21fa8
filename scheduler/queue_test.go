package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// offer adds runs of the DAG named job.
func (w *world) offer(cause model.Cause, runs int) {
	w.withJob(func(tx *store.Tx, live catalog.Live) (err error) {
		for i := 0; i < runs && err == nil; i++ {
			err = w.Offer(tx, live, model.Run{Cause: cause, ScheduledAt: model.At(tx.Now)})
		}
		return err
	})
}

func (w *world) states() map[model.State]int {
	states := map[model.State]int{}
	for _, run := range w.runs() {
		states[run.State]++
	}
	return states
}

func TestAFullQueueRefusesSendersAndStillTakesChildrenAndSlots(t *testing.T) {
	w := setup(t, "10:30")
	w.define(hourly + "events: [exported]")
	w.defineAs("idle", "events: [exported]")
	first, _ := w.publish("exported", "first", "{}")
	w.offer(model.ByEvent, MaxRequested)
	require.ErrorIs(t, w.store.Update(t.Context(), func(tx *store.Tx) error {
		_, _, err := w.Publish(tx, model.Event{Name: "exported", Key: "late", Payload: "{}"}, "ann")
		return err
	}), model.ErrFull)
	_, repeated := w.publish("exported", "first", "{}")
	require.True(t, repeated)

	w.end(first[1], model.Succeeded)
	require.Equal(t, "job", first[1].DAG)
	late, repeated := w.publish("exported", "late", "{}")
	require.False(t, repeated)
	require.Len(t, late, 2)

	w.offer(model.ByParent, 1)
	w.jump("11:00")
	require.Equal(t, map[model.State]int{model.Succeeded: 1, model.Queued: MaxRequested + 5}, w.states())
}

func TestOnlyADAGThatSetsMaxQueuedSkipsEventsAndChildren(t *testing.T) {
	for source, skipped := range map[string]int{"": 0, "max_queued: 100": 49, "overlap: skip": 149} {
		w := setup(t, "10:00")
		w.define(source)
		w.offer(model.ByEvent, 75)
		w.offer(model.ByParent, 75)
		require.Equal(t, skipped, w.states()[model.Skipped], source)
	}
}

func TestRunsThatHaveLeftTheQueueDoNotCountAgainstIt(t *testing.T) {
	w := setup(t, "10:00")
	w.define("max_queued: 2")
	w.offer(model.ByEvent, 3)
	w.end(w.runs()[0], model.Failed)
	w.cancel(w.runs()[2])
	w.offer(model.ByEvent, 1)
	w.retry(w.runs()[0])
	w.offer(model.ByEvent, 1)
	w.requireStates("queued admitted cancelled queued skipped")
}

func TestASlotThatIsSkippedUnaskedRaisesAnAlert(t *testing.T) {
	for source, told := range map[string]bool{"": true, "max_queued: 100": false} {
		w := setup(t, "10:30")
		w.define(hourly + "alerts: [oncall]\n" + source)
		for hour := range 102 {
			w.set(at("11:00").Add(time.Duration(hour) * time.Hour))
			w.tick()
		}
		require.Equal(t, map[model.State]int{model.Queued: 101, model.Skipped: 1}, w.states())
		_, found, err := w.read().LastAlertLike(model.Alert{DAG: "job", Channel: "oncall", Event: "missed"})
		require.NoError(t, err)
		require.Equal(t, told, found, source)
	}
}
