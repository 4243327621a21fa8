package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
)

// wait holds a step until its time, or until an event, a file, another DAG or a person's answer has come, and returns it ended.
// Those arrive in the store, and a signal only says that it is worth looking.
func (r *run) wait(ctx workflow.Context, p part, a Attempt) Attempt {
	for a.Result == nil {
		passed := AttemptRequest{Try: a.Try}
		switch length := a.Wait.For; {
		case a.Wait.Kind == model.WaitTime && (p.timeout == 0 || length <= p.timeout):
			passed.Due = !r.awaitSignal(ctx, p, a, length-a.Elapsed, "waiting for "+span(max(length, 0)))
		default:
			passed.TimedOut = !r.awaitSignalOrTimeout(ctx, p, a)
		}
		a = r.place(ctx, p, passed)
	}
	return a
}

// awaitSignalOrTimeout reports false at the step's timeout. Its timer is the wait's row in the Web UI, so there is one even with no timeout.
func (r *run) awaitSignalOrTimeout(ctx workflow.Context, p part, a Attempt) (inTime bool) {
	what := "waiting for " + a.Wait.Kind.Noun()
	if p.timeout == 0 {
		r.awaitSignal(ctx, p, a, noTimeout, what+", with no timeout")
		return true
	}
	return r.awaitSignal(ctx, p, a, p.timeout-a.Elapsed, what+", timeout "+span(p.timeout))
}
