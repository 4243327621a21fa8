package workflows_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

const (
	m = time.Minute
	h = time.Hour
)

func TestRetriesBackOffUpToMaxDelay(t *testing.T) {
	w := setup(t, "steps: {a: {run: x, retry: {attempts: 9, delay: 10m, backoff: 2, max_delay: 30m}}, b: {needs: a, run: x}}")
	w.script = func(job model.Job) work {
		if job.Step == "a" && job.Attempt < 5 {
			return work{takes: m, outcome: failure}
		}
		return work{takes: m, outcome: success}
	}
	require.Equal(t, model.Succeeded, w.run().State)
	require.Equal(t, []span{
		{model.Failed, 0, m}, {model.Failed, 11 * m, 12 * m}, {model.Failed, 32 * m, 33 * m}, {model.Failed, 63 * m, 64 * m}, {model.Succeeded, 94 * m, 95 * m},
	}, w.attempts("a"))
	require.Equal(t, []span{{model.Succeeded, 95 * m, 96 * m}}, w.attempts("b"))
}

func TestAStepFailsWithItsLastTryOrAFinalFailure(t *testing.T) {
	for name, c := range map[string]struct {
		final bool
		tries int
	}{"last try": {false, 3}, "final": {true, 1}} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, `steps:
  a: {run: x, retry: 3}
  next: {needs: a, run: x}
  rescue: {needs: next, if: "${{ failure() }}", wait: {for: 1s}}`)
			w.script = always(work{takes: m, outcome: model.Outcome{State: model.Failed, Reason: "exit code 7", Final: c.final}})
			run := w.run()
			require.Equal(t, model.Failed, run.State)
			require.Equal(t, "step a failed: exit code 7", run.Reason)
			require.Len(t, w.attempts("a"), c.tries)
			require.Equal(t, model.Skipped, w.step("next").State)
			require.Equal(t, model.Succeeded, w.step("rescue").State)
		})
	}
}

func TestASuccessWhoseActivityIsLostIsNeverRunAgain(t *testing.T) {
	for name, lost := range map[string]error{"timed out": nil, "failed": errors.New("the connection broke")} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, "steps: {a: {run: x, retry: 3, timeout: 1h}}")
			w.script = always(work{takes: m, outcome: success, unanswered: true, failure: lost})
			require.Equal(t, model.Succeeded, w.run().State)
			require.Equal(t, []span{{model.Succeeded, 0, m}}, w.attempts("a"))
		})
	}
}

func TestAnActivitysTimeoutEndsNothingAndFreesNoPlace(t *testing.T) {
	for state, takes := range map[model.State]time.Duration{model.TimedOut: 99 * h, model.Succeeded: 90 * m} {
		t.Run(string(state), func(t *testing.T) {
			w := setup(t, "steps: {a: {run: x, timeout: 1h, retry: 2}, b: {run: x}}")
			w.capacity, w.stopsIn = 1, h
			w.script = func(job model.Job) work {
				if job.Step == "a" && job.Attempt == 1 {
					return work{takes: takes, outcome: success}
				}
				return work{takes: m, outcome: success}
			}
			require.Equal(t, model.Succeeded, w.run().State)
			end := min(takes, 2*h+30*time.Second)
			require.Equal(t, span{state, 0, end}, w.attempts("a")[0])
			require.Equal(t, []span{{model.Succeeded, end, end + m}}, w.attempts("b"))
			require.Equal(t, state == model.TimedOut, len(w.attempts("a")) == 2, "only a failure is tried again")
		})
	}
}

func TestATaskThatIsNotTakenCostsNoTry(t *testing.T) {
	w := setup(t, "steps: {a: {run: x}}")
	w.refusals = 4
	require.Equal(t, model.Succeeded, w.run().State)
	require.Equal(t, []span{{model.Succeeded, 3 * time.Second, m + 3*time.Second}}, w.attempts("a"))
}

func TestAnAttemptOutlastsTheLongestActivity(t *testing.T) {
	w := setup(t, "steps: {a: {run: x}}")
	w.script = always(work{takes: 70 * 24 * h, outcome: success})
	require.Equal(t, model.Succeeded, w.run().State)
	require.Equal(t, []span{{model.Succeeded, 0, 70 * 24 * h}}, w.attempts("a"))
}

func TestTriesAndTheirDelayOutliveContinueAsNew(t *testing.T) {
	w := setup(t, "steps: {a: {run: x, retry: {attempts: 3, delay: 1h}}}")
	w.script = always(work{takes: 10 * m, outcome: failure})
	for _, at := range []time.Duration{5 * m, 30 * m, 75 * m} {
		w.at(at, w.fillHistory)
	}
	require.Equal(t, model.Failed, w.run().State)
	require.Equal(t, 4, w.executions)
	require.Equal(t, []span{{model.Failed, 0, 10 * m}, {model.Failed, 70 * m, 80 * m}, {model.Failed, 140 * m, 150 * m}}, w.attempts("a"))
}

func TestAFailureDuringContinueAsNewIsTriedAgainOnce(t *testing.T) {
	w := setup(t, "steps: {a: {run: x, retry: 2}}")
	w.script = always(work{takes: h, outcome: failure})
	w.at(m, w.fillHistory)
	run := w.run(func() {
		for id := range w.held {
			w.finish(id, failure)
		}
	})
	require.Equal(t, model.Failed, run.State)
	require.Equal(t, []span{{model.Failed, 0, m}, {model.Failed, m, h + m}}, w.attempts("a"))
}
