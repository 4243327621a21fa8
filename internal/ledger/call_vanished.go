package ledger

import (
	"fmt"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// followReturn is followCall for a call of a DAG whose file had vanished, and which has started no run yet.
func (b *book) followReturn(a *model.Attempt, limit dag.Duration, overdue bool) error {
	switch {
	case b.stopping():
		return b.endAttempt(a, b.stopped(), nil)
	case overdue:
		return b.endAttempt(a, model.Outcome{State: model.TimedOut, Reason: fmt.Sprintf("after %s it was still %s", limit, a.Reason)}, nil)
	}
	step, awaited := b.spec.Step(a.Step), a.Topic
	scope, part, err := b.attemptScope(step.Reads(), a)
	if err != nil {
		return err
	}
	reason, err := b.beginCall(step.Call, a, part, scope)
	if err == nil {
		err = setWaiting(b.tx, a, reason)
	}
	if err != nil || a.Topic == awaited {
		return err
	}
	return b.followCall(a, limit, false)
}
