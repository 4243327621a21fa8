package workflows_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

const busy = `
steps:
  running: {run: x, retry: 2}
  queued: {run: x}
  waiting: {wait: {for: 9h}}
  asking: {approve: ok}
  last: {needs: running, run: x, if: "${{ always() }}"}`

func TestAStopEndsWhatRunsAndStartsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		stop  func(*world)
		state model.State
	}{
		"cancel":             {func(w *world) { w.at(h, w.cancel) }, model.Cancelled},
		"cancel in Temporal": {func(w *world) { w.at(h, func() { w.env.Load().CancelWorkflow() }) }, model.Cancelled},
		"timeout":            {func(w *world) { w.define("job", "timeout: 1h"+busy) }, model.TimedOut},
		"timeout across continue-as-new": {func(w *world) {
			w.define("job", "timeout: 1h"+busy)
			w.at(20*m, w.fillHistory)
		}, model.TimedOut},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, busy)
			w.capacity, w.script = 1, always(work{takes: 9 * h, outcome: success})
			c.stop(w)
			run := w.run()
			require.Equal(t, c.state, run.State)
			require.Equal(t, h+m, sinceMidnight(run.EndedAt))
			require.Equal(t, []span{{c.state, 0, h + m}}, w.attempts("running"))
			require.Equal(t, []span{{c.state, 0, h}}, w.attempts("waiting"))
			require.Equal(t, []span{{c.state, 0, h}}, w.attempts("asking"))
			require.Empty(t, append(w.attempts("queued"), w.attempts("last")...))
			require.Equal(t, model.Cancelled, w.step("last").State)
		})
	}
}

func TestACancelEndsTheDelayBeforeARetry(t *testing.T) {
	w := setup(t, "steps: {a: {run: x, retry: {attempts: 2, delay: 9h}}}")
	w.script = always(work{takes: m, outcome: failure})
	w.at(h, w.cancel)
	require.Equal(t, h, sinceMidnight(w.run().EndedAt))
	require.Len(t, w.attempts("a"), 1)
}

func TestAStepThatSucceedsWhileItIsStoppedHasSucceeded(t *testing.T) {
	w := setup(t, "steps: {a: {run: x}, b: {needs: a, run: x}}")
	w.stopsIn, w.script = h, always(work{takes: 10 * m, outcome: success})
	w.at(m, w.cancel)
	require.Equal(t, model.Cancelled, w.run().State)
	require.Equal(t, model.Succeeded, w.step("a").State)
	require.Empty(t, w.attempts("b"))
}

func TestACancelDuringContinueAsNewWaitsForWhatRuns(t *testing.T) {
	for name, c := range map[string]struct {
		steps   string
		running int
	}{
		"step":         {"a: {run: x}", 1},
		"later step":   {"first: {wait: {for: 1s}}, a: {needs: first, run: x}", 1},
		"fan-out":      {"a: {run: x, for_each: [1, 2, 3, 4, 5], max_parallel: 3}", 3},
		"queued items": {"a: {run: x, for_each: [1, 2, 3, 4, 5, 6]}", 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, "steps: {"+c.steps+", b: {needs: a, run: x, if: '${{ always() }}'}}")
			w.capacity, w.stopsIn, w.script = 4, h, always(work{takes: 9 * h, outcome: success})
			w.at(h, w.fillHistory)
			w.at(2*h-m, func() { require.Equal(t, c.running, w.placesInUse()) })
			run := w.run(func() {
				w.cancel()
				w.takeCancels() // It has reached the execution that has just ended.
			})
			require.Equal(t, model.Cancelled, run.State)
			require.Equal(t, 2*h, sinceMidnight(run.EndedAt))
			attempts := w.attempts("a")
			require.Equal(t, slices.Repeat([]span{{model.Cancelled, attempts[0].from, 2 * h}}, c.running), attempts)
			require.Equal(t, model.Cancelled, w.step("a").State)
			require.Empty(t, w.attempts("b"))
			require.Zero(t, w.placesInUse())
		})
	}
}
