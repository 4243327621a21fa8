package ledger

import (
	"cmp"
	"encoding/json"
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

func (b *book) beginWait(step *dag.Step, a *model.Attempt, scope dag.Scope) (reason string, err error) {
	wait := step.Wait
	if b.Alone && step.Timeout == 0 && wait.Event+wait.DAG != "" {
		return "", mistakef("no event and no other DAG's run ever reaches `rota run`; use `rota serve`")
	}
	switch {
	case wait.Event != "":
		key, err := text("wait.key", wait.Key, scope)
		if err == nil && wait.Key != "" && (key == "" || len(key) > model.MaxEventKey) {
			return "", mistakef("wait.key has %d bytes, and must have from 1 to %d", len(key), model.MaxEventKey)
		}
		if a.Topic, reason = model.EventTopic(wait.Event, key), "waiting for the event "+wait.Event; key != "" {
			reason += fmt.Sprintf(" with the key %q", key)
		}
		return reason, err
	case wait.DAG != "":
		a.Topic = model.DateTopic(wait.DAG, b.run.Date)
		return waitingForDate(wait.DAG, b.run.Date), nil
	case wait.File != "":
		return b.beginFileWait(wait, a, scope)
	case wait.Until != "":
		if a.DueAt, err = b.until(wait.Until, scope); err != nil {
			return "", err
		}
	default:
		a.DueAt = model.At(b.tx.Now.Add(wait.For.Std()))
	}
	return "waiting until " + model.Stamp(a.DueAt.Time), nil
}

func (b *book) until(template dag.Template, scope dag.Scope) (model.Time, error) {
	moment, err := text("wait.until", template, scope)
	if err != nil {
		return model.Time{}, err
	}
	zone := time.UTC
	if len(b.spec.Schedule) > 0 {
		zone = b.spec.Schedule[0].Zone()
	}
	at := dag.Moment(strings.TrimSpace(moment)).In(zone)
	if at.IsZero() {
		return model.Time{}, mistakef("wait.until must be a time such as 2027-01-31 09:00, not %q", moment)
	}
	return model.At(at), nil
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
func (b *book) arrival(step *dag.Step, a *model.Attempt, limit dag.Duration) (_ model.Outputs, arrived bool, err error) {
	switch wait := step.Wait; {
	case wait == nil || wait.File != "":
		return nil, false, nil
	case wait.Event != "":
		return b.eventArrival(wait.Event, strings.TrimPrefix(a.Topic, model.EventTopic(wait.Event, "")))
	case wait.DAG != "":
		return b.runArrival(wait.DAG, a)
	}
	inTime := limit == 0 || !a.DueAt.After(a.StartedAt.Add(limit.Std()))
	return nil, inTime && !a.DueAt.After(b.tx.Now), nil
}

func (b *book) eventArrival(name, key string) (_ model.Outputs, arrived bool, err error) {
	var event model.Event
	if key != "" {
		event, arrived, err = b.tx.EventWithKey(name, key)
	} else {
		event, arrived, err = b.tx.EventSince(name, b.run.CreatedAt, b.run.EventID)
	}
	outputs := model.Outputs{"payload": json.RawMessage(event.Payload)}
	outputs.SetText("key", event.Key)
	return outputs, arrived, err
}
