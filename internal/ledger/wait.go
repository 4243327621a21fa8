package ledger

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/workflows"
)

// park begins an attempt that needs no worker.
func (b *book) park(step *dag.Step, a *model.Attempt) error {
	scope, part, err := b.attemptScope(step.Reads(), a)
	if err != nil {
		return err
	}
	a.Phase, a.StartedAt, a.DueAt, a.Reason = model.Parked, b.now(), model.Time{}, ""
	var reason string
	switch step.Kind() {
	case dag.StepCall:
		reason, err = b.beginCall(step.Call, a, part, scope)
	case dag.StepApprove:
		reason, err = b.beginApproval(step.Approve, a, scope)
	default:
		reason, err = b.beginWait(step, a, scope)
	}
	if err != nil {
		return err
	}
	return setWaiting(b.tx, a, reason)
}

func (b *book) beginWait(step *dag.Step, a *model.Attempt, scope *runScope) (reason string, err error) {
	wait := step.Wait
	if b.Alone && step.Timeout == 0 && wait.Event+wait.DAG != "" {
		return "", mistakef("no event and no other DAG's run ever reaches `rota run`; use `rota serve`")
	}
	switch {
	case wait.Event != "":
		return b.beginEventWait(wait, a, scope)
	case wait.DAG != "":
		a.Topic = model.DateTopic(wait.DAG, b.run.Date)
		return waitingForDate(wait.DAG, b.run.Date), nil
	case wait.File != "":
		return b.beginFileWait(wait, a, scope)
	case wait.Until != "":
		return b.until(wait.Until, a, scope)
	}
	a.DueAt = model.At(b.tx.Now.Add(wait.For.Std()))
	return waitingUntil + model.Stamp(a.DueAt.Time), nil
}

const waitingUntil = "waiting until "

func (b *book) until(template dag.Template, a *model.Attempt, scope *runScope) (reason string, err error) {
	moment, err := scope.text("wait.until", template)
	if err != nil {
		return "", err
	}
	zone := time.UTC
	if len(b.spec.Schedule) > 0 {
		zone = b.spec.Schedule[0].Zone()
	}
	at := dag.Moment(strings.TrimSpace(moment.Text())).In(zone)
	if at.IsZero() {
		return "", mistakef("wait.until must be a time such as 2027-01-31 09:00, not %q", moment.ShownText())
	}
	if a.DueAt = model.At(at); moment.Sealed() {
		return waitingUntil + moment.ShownText(), nil
	}
	return waitingUntil + model.Stamp(a.DueAt.Time), nil
}

// parkedTurn ends an attempt whose wait is over.
func (b *book) parkedTurn(step *dag.Step, a *model.Attempt) (workflows.Turn, error) {
	limit := step.Timeout
	if step.Approve != nil {
		limit = step.Approve.Expires
	}
	var turn workflows.Turn
	overdue := false
	if limit > 0 {
		turn.Sleep = a.StartedAt.Add(limit.Std()).Sub(b.tx.Now)
		overdue = turn.Sleep <= 0
	}
	if step.Call != nil {
		return turn, b.followCall(a, limit, overdue)
	}

	outputs, arrived, err := b.arrival(step, a, limit)
	switch {
	case err != nil:
	case b.stopping():
		err = b.endAttempt(a, b.stopped(), nil)
	case arrived:
		err = b.endAttempt(a, model.Outcome{State: model.Succeeded}, outputs)
	case overdue:
		err = b.endAttempt(a, model.Outcome{State: model.TimedOut, Reason: fmt.Sprintf("after %s it was still %s", limit, a.Reason)}, nil)
	case !a.DueAt.IsZero():
		left := a.DueAt.Sub(b.tx.Now)
		turn.Sleep = min(left, cmp.Or(turn.Sleep, left))
	}
	return turn, err
}

// arrival looks for what a wait is for. Approvals and files are not found here: they end the attempt themselves.
func (b *book) arrival(step *dag.Step, a *model.Attempt, limit dag.Duration) (_ model.Values, arrived bool, err error) {
	switch wait := step.Wait; {
	case wait == nil || wait.File != "":
		return nil, false, nil
	case wait.Event != "":
		return b.eventArrival(wait.Event, *a)
	case wait.DAG != "":
		return b.runArrival(wait.DAG, a)
	}
	inTime := limit == 0 || !a.DueAt.After(a.StartedAt.Add(limit.Std()))
	return nil, inTime && !a.DueAt.After(b.tx.Now), nil
}
