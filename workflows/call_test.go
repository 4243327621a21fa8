package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

func TestACallIsAChildWorkflowThatGivesItsOutputs(t *testing.T) {
	w := setup(t, "steps: {a: {call: count}}\noutputs: {rows: '${{ steps.a.outputs.rows }}'}")
	w.define("count", "steps: {s: {wait: {for: 1h}}}\noutputs: {rows: 7}")
	run := w.run()
	require.Equal(t, model.Succeeded, run.State)
	require.Equal(t, "7", model.Text(run.Outputs["rows"]))
	require.Equal(t, []string{"count"}, w.children)
	require.Equal(t, []span{{model.Succeeded, 0, h}}, w.attempts("a"))
}

func TestTryingACallAgainRepairsItsRun(t *testing.T) {
	w := setup(t, "steps: {a: {call: flaky, retry: 2}}")
	w.define("flaky", "steps: {done: {wait: {for: 1h}}, s: {needs: done, wait: {event: paid}, timeout: 10m}}")
	w.at(75*m, w.publish)
	require.Equal(t, model.Succeeded, w.run().State)
	require.Equal(t, []span{{model.TimedOut, 0, 70 * m}, {model.Succeeded, 70 * m, 75 * m}}, w.attempts("a"))
	require.Equal(t, []string{"flaky", "flaky"}, w.children)
	require.Len(t, w.offspring(), 1)
}

func TestATimeoutOrACancelReachesTheCalledRun(t *testing.T) {
	for state, cancelAt := range map[model.State]time.Duration{model.TimedOut: 2 * h, model.Cancelled: 30 * m} {
		t.Run(string(state), func(t *testing.T) {
			w := setup(t, "steps: {a: {call: slow, timeout: 1h}}")
			w.define("slow", "steps: {s: {wait: {for: 9h}}}")
			w.at(cancelAt, w.cancel)
			require.Equal(t, state, w.run().State)
			require.Equal(t, []span{{state, 0, min(cancelAt, h)}}, w.attempts("a"))
			require.Equal(t, model.Cancelled, w.offspring()[0].State)
		})
	}
}

func TestACallThatTimesOutDuringContinueAsNewIsStillATimeout(t *testing.T) {
	w := setup(t, "steps: {a: {call: slow, timeout: 1h}}")
	w.define("slow", "steps: {s: {wait: {for: 9h}}}")
	w.at(h-time.Second, func() {
		w.env.Load().SetOnChildWorkflowCanceledListener(func(*workflow.Info) { w.fillHistory() })
	})
	require.Equal(t, model.TimedOut, w.run().State)
	require.Equal(t, 2, w.executions)
}

func TestACalledRunThatAPersonCancelsIsNotTriedAgain(t *testing.T) {
	w := setup(t, "steps: {a: {call: slow, timeout: 5h, retry: 2}}")
	w.define("slow", "steps: {s: {wait: {for: 9h}}}")
	w.at(h, func() {
		called := w.offspring()[0]
		w.update(func(tx *store.Tx) error { return w.Scheduler.Cancel(tx, called.ID, "cancelled by ann") })
	})
	require.Equal(t, model.Failed, w.run().State)
	require.Equal(t, []span{{model.Failed, 0, h}}, w.attempts("a"))
}

func TestACallOfADAGThatReturnsIsAChildWorkflowToo(t *testing.T) {
	w := setup(t, "steps: {a: {call: away}}")
	const source = "steps: {s: {wait: {for: 1h}}}"
	w.define("away", source)
	w.update(func(tx *store.Tx) error {
		row, _, err := tx.Definition("dag", "away")
		require.NoError(t, err)
		row.Deleted, row.Awaited, row.VanishedAt = true, true, model.At(tx.Now)
		return tx.SaveDefinition(row)
	})
	w.at(m, func() {
		w.define("away", source)
		w.update(func(tx *store.Tx) error { return tx.Wake(w.ref, "a", model.Whole, model.WaitCall) })
	})
	require.Equal(t, model.Succeeded, w.run().State)
	require.Equal(t, []string{"away"}, w.children)
}

func TestChildrenStartOnceAsChildWorkflowsAndOutliveTheirParent(t *testing.T) {
	w := setup(t, "steps: {a: {run: x}}\nchildren: [next, {dag: rescue, on: failure}, {dag: tidy, on: always}]")
	for _, name := range []string{"next", "rescue", "tidy"} {
		w.define(name, "steps: {s: {wait: {for: 1h}}}")
	}
	require.Equal(t, m, sinceMidnight(w.run().EndedAt))
	require.ElementsMatch(t, []string{"next", "tidy"}, w.children)
	require.Len(t, w.offspring(), 2)
	for _, child := range w.offspring() {
		require.Equal(t, model.Succeeded, child.State)
	}
}

func TestAFullHistoryEndsEvenIfSomeChildIsAlwaysStarting(t *testing.T) {
	w := setup(t, `steps:
  a: {call: quick, for_each: "${{ 1..8 }}", max_parallel: 1}
  offset: {wait: {for: 30s}}
  b: {needs: offset, call: quick, for_each: "${{ 1..8 }}", max_parallel: 1}`)
	w.define("quick", "steps: {s: {wait: {for: 1s}}}")
	w.childStartsIn = m
	w.at(100*time.Second, w.fillHistory)
	var continuedAt time.Duration
	require.Equal(t, model.Succeeded, w.run(func() { continuedAt = w.elapsed() }).State)
	require.Equal(t, 150*time.Second, continuedAt.Round(time.Second), "it waits for the starts under way, and makes no others")
	require.Len(t, w.children, 16)
}
