package scheduler

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

func TestADAGWithNoLimitOfItsOwnRefusesEventsWhileTooManyRunsAreOpen(t *testing.T) {
	w := setup(t, "10:00")
	w.maxOpen = 3
	w.define("overlap: allow\nevents: [again]")
	w.offer(model.ByParent, 3)
	err := w.store.Update(t.Context(), func(tx *store.Tx) error {
		_, _, err := w.Publish(tx, model.Event{Name: "again", Key: "k", Payload: "{}"}, "ann")
		return err
	})
	require.ErrorIs(t, err, model.ErrFull)
	require.ErrorContains(t, err, "job has 3 runs open")

	w.end(w.runs()[0], model.Succeeded)
	w.set(at("10:01"))
	started, repeated := w.publish("again", "k", "{}")
	require.False(t, repeated)
	require.Len(t, started, 1)
}
