package runs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// open begins a plain step, and gives its attempt.
func (w world) open(ref model.RunRef, step string) model.Attempt {
	w.beginStep(ref, step)
	a, _, err := w.Store.Read(w.t.Context()).LastAttempt(ref.Run, step, 0)
	require.NoError(w.t, err)
	return a
}

func (w world) change(name string, change func(*model.Worker)) {
	require.NoError(w.t, w.Store.Update(w.t.Context(), func(tx *store.Tx) error {
		worker, _, err := tx.Worker("etl", name)
		require.NoError(w.t, err)
		change(&worker)
		return tx.SaveWorker(worker)
	}))
}

func TestAStepWaitsForTheWorkerOfItsNeedsOrSaysWhyItMoves(t *testing.T) {
	silentFor := func(d time.Duration) func(*model.Worker) {
		return func(w *model.Worker) { w.SeenAt = model.At(time.Now().Add(-d)) }
	}
	for name, c := range map[string]struct {
		change         func(*model.Worker)
		worker, reason string
	}{
		"ready":                        {func(*model.Worker) {}, "b", "on its way"},
		"full":                         {func(w *model.Worker) { w.Capacity = 0 }, "", "worker b, which ran the steps before it, is full"},
		"late":                         {silentFor(30 * time.Second), "", "has not reported lately"},
		"silent from before the start": {silentFor(time.Hour), "", "has not reported lately"},
		"stopped":                      {func(w *model.Worker) { w.Stopped = true }, "a", "has stopped"},
		"draining":                     {func(w *model.Worker) { w.Draining = true }, "a", "is draining"},
		"disabled":                     {func(w *model.Worker) { w.Disabled = true }, "a", "is disabled"},
		"without the handler":          {func(w *model.Worker) { w.Handlers = nil }, "a", "lacks the handler load"},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, "")
			w.join("a", "load")
			w.join("b", "load")
			ref := w.start("daily", "steps: {export: {run: x, route: last}, load: {needs: export, uses: load}}")
			w.finish("b")
			w.change("b", c.change)
			load := w.open(ref, "load")
			require.Equal(t, c.worker, load.Worker)
			require.Contains(t, load.Reason, c.reason)
		})
	}
}

func TestAStepKnowsEveryWorkerThatRanAStepBeforeIt(t *testing.T) {
	w := setup(t, "")
	w.join("a")
	w.join("b")
	ref := w.start("daily", `steps:
  on_a: {run: x, route: first}
  on_b: {run: x, route: last}
  skipped: {needs: on_b, run: x, if: "${{ false }}"}
  through: {needs: skipped, run: x, if: "${{ always() }}"}
  both: {needs: [on_b, on_a], run: x}
  later: {needs: both, run: x}
  items: {needs: on_b, run: x, for_each: [1, 2]}
  joined: {needs: items, run: x}
  routed: {needs: on_b, run: x, route: first}
  last: {needs: routed, run: x}`)
	w.finish("a")
	w.finish("b")
	requireGoes := func(step string, upstream ...string) {
		require.Equal(t, model.Names(upstream), w.open(ref, step).Upstream, step)
		require.Equal(t, step, w.finish(upstream[0]).Step)
	}
	w.open(ref, "skipped")
	requireGoes("through", "b")
	requireGoes("both", "b", "a")
	requireGoes("later", "b", "a")

	w.beginStep(ref, "items")
	w.finish("b")
	w.finish("a")
	requireGoes("joined", "b", "a")

	w.open(ref, "routed")
	w.finish("a")
	requireGoes("last", "a", "b")
}

func TestARouteToOneWorkerWaitsForReportsAfterAStart(t *testing.T) {
	w := setup(t, "")
	w.join("a")
	w.join("b")
	w.change("a", func(w *model.Worker) { w.SeenAt = model.At(time.Now().Add(-30 * time.Second)) })
	ref := w.start("daily", "steps: {s: {run: x, route: first}}")
	require.Contains(t, w.open(ref, "s").Reason, "not every worker in group etl has reported yet")
}

func TestAStepMovesOnlyWhenItsWorkerHasOftenNotTakenIt(t *testing.T) {
	w := setup(t, "")
	w.join("a")
	w.join("b")
	ref := w.start("daily", "steps: {export: {run: x, route: last}, load: {needs: export, run: x}}")
	w.finish("b")
	var sentTo []string
	w.open(ref, "load")
	request := workflows.AttemptRequest{PartRef: workflows.PartRef{Step: "load", Part: model.Whole}}
	rotatest.Eventually(t, "it has been sent four times", func() bool {
		w.join("a")
		w.join("b")
		if a := w.place(workflows.Batch{RunRef: ref, Attempts: []workflows.AttemptRequest{request}}).Attempts[0]; a.Task != nil {
			sentTo, request.Unanswered = append(sentTo, strings.TrimPrefix(a.Queue, model.QueuePrefix("etl"))), new(a.Task.ID())
		}
		return len(sentTo) == 4
	})
	require.Equal(t, []string{"b", "b", "b", "a"}, sentTo)
}
