package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

func TestAWaitEndsAtItsTimeOrItsTimeout(t *testing.T) {
	for step, want := range map[string]span{
		"wait: {for: 2h}":                          {model.Succeeded, 0, 2 * h},
		"wait: {for: 2h}, timeout: 2h":             {model.Succeeded, 0, 2 * h},
		"wait: {for: 3h}, timeout: 2h":             {model.TimedOut, 0, 2 * h},
		"wait: {for: 90d}":                         {model.Succeeded, 0, 90 * 24 * h},
		"wait: {until: '${{ run.date }} 18:00'}":   {model.Succeeded, 0, 18 * h},
		"wait: {until: '2028-01-01'}, timeout: 2h": {model.TimedOut, 0, 2 * h},
		"wait: {event: paid}, timeout: 2h":         {model.TimedOut, 0, 2 * h},
		"approve: {expires: 2h}":                   {model.TimedOut, 0, 2 * h},
	} {
		t.Run(step, func(t *testing.T) {
			w := setup(t, "steps: {a: {"+step+"}}")
			w.at(30*m, w.fillHistory)
			require.Equal(t, want.state, w.run().State)
			require.Equal(t, []span{want}, w.attempts("a"))
			require.Equal(t, 2, w.executions)
		})
	}
}

func TestAWaitWhoseTimeHasGoneByPassesAtOnce(t *testing.T) {
	w := setup(t, "steps: {a: {wait: {until: '1600-01-01 09:00'}}}")
	require.Equal(t, model.Succeeded, w.run().State)
	require.Equal(t, []span{{model.Succeeded, 0, 0}}, w.attempts("a"))
}

func TestASignalByItselfEndsNoWaitAndNoDelay(t *testing.T) {
	w := setup(t, "steps: {a: {wait: {for: 2h}}, b: {run: x, retry: {attempts: 2, delay: 2h}}, c: {approve: {expires: 2h}}}")
	w.script = always(work{takes: m, outcome: failure})
	for _, step := range []string{"a", "b", "c"} {
		w.at(h, func() {
			w.update(func(tx *store.Tx) error { return tx.Wake(w.ref, step, model.Whole, model.WaitPlace) })
		})
	}
	w.run()
	require.Equal(t, []span{{model.Succeeded, 0, 2 * h}}, w.attempts("a"))
	require.Equal(t, span{model.Failed, 121 * m, 122 * m}, w.attempts("b")[1])
	require.Equal(t, []span{{model.TimedOut, 0, 2 * h}}, w.attempts("c"))
}

func (w *world) publish() {
	w.update(func(tx *store.Tx) error {
		_, _, err := w.Scheduler.Publish(tx, model.Event{Name: "paid", Key: "k", Payload: "{}"}, "ann")
		return err
	})
}

func TestAnEventEndsAWaitThatHasNoTimeout(t *testing.T) {
	w := setup(t, "steps: {a: {wait: {event: paid}}}")
	w.at(100*24*h, w.publish)
	require.Equal(t, model.Succeeded, w.run().State)
	require.Equal(t, []span{{model.Succeeded, 0, 100 * 24 * h}}, w.attempts("a"))
}

func TestAnEventWhoseSignalIsLostInContinueAsNewStillCounts(t *testing.T) {
	w := setup(t, "steps: {a: {wait: {event: paid}}}")
	w.at(h, w.fillHistory)
	require.Equal(t, model.Succeeded, w.run(w.publish, w.deliver).State)
	require.Equal(t, []span{{model.Succeeded, 0, h}}, w.attempts("a"))
}

func TestALateRepeatOfATimeoutLeavesTheNextTryAlone(t *testing.T) {
	for _, step := range []string{"wait: {event: paid}", "call: slow"} {
		t.Run(step, func(t *testing.T) {
			w := setup(t, "steps: {a: {"+step+", timeout: 1h, retry: 2}}")
			w.define("slow", "steps: {s: {wait: {for: 9h}}}")
			w.at(90*m, w.repeatLate)
			require.Equal(t, model.TimedOut, w.run().State)
			require.Equal(t, []span{{model.TimedOut, 0, h}, {model.TimedOut, h, 2 * h}}, w.attempts("a"))
		})
	}
}

func TestAnApprovalFollowsItsAnswer(t *testing.T) {
	for state, next := range map[model.State]model.State{model.Succeeded: model.Succeeded, model.Failed: model.Skipped} {
		t.Run(string(state), func(t *testing.T) {
			w := setup(t, "steps: {ask: {approve: {expires: 2d}}, pay: {needs: ask, run: x}}")
			w.at(5*h, func() {
				w.update(func(tx *store.Tx) error {
					return w.Approve(tx, w.ref.Run, "ask", protocol.Answer{Reject: state == model.Failed}, "ann")
				})
			})
			require.Equal(t, state, w.run().State)
			require.Equal(t, []span{{state, 0, 5 * h}}, w.attempts("ask"))
			require.Equal(t, next, w.step("pay").State)
		})
	}
}

func TestAHoldKeepsStepsAndRetriesBackUntilItsRelease(t *testing.T) {
	w := setup(t, "steps: {a: {run: x, retry: {attempts: 2, delay: 1h}}, b: {wait: {for: 1m}}, c: {needs: b, wait: {for: 1m}}}")
	w.script = always(work{takes: m, outcome: failure})
	w.at(time.Second, func() { w.update(func(tx *store.Tx) error { return w.Hold(tx, w.ref.Run, "ann") }) })
	w.at(5*h, func() { w.update(func(tx *store.Tx) error { return w.Release(tx, w.ref.Run, "ann") }) })
	w.run()
	require.Equal(t, []span{{model.Failed, 0, m}, {model.Failed, 5 * h, 5*h + m}}, w.attempts("a"))
	require.Equal(t, []span{{model.Succeeded, 5 * h, 5*h + m}}, w.attempts("c"))
}
