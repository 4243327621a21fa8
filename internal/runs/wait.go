package runs

import (
	"fmt"
	"strings"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/workflows"
)

// park begins an attempt that needs no worker.
func (rt *runTx) park(step *dag.Step, a *model.Attempt) error {
	scope, part, err := rt.attemptScope(step.Reads(), a)
	if err != nil {
		return err
	}
	a.Phase, a.StartedAt, a.DueAt, a.Reason = model.Parked, rt.now(), model.Time{}, ""
	var reason string
	switch step.Kind() {
	case dag.StepCall:
		reason, err = rt.beginCall(step.Call, a, part, scope)
	case dag.StepApprove:
		reason, err = rt.beginApproval(step.Approve, a, scope)
	default:
		reason, err = rt.beginWait(step, a, scope)
	}
	if err != nil {
		return err
	}
	return rt.tx.SetWaiting(a, reason)
}

func (rt *runTx) beginWait(step *dag.Step, a *model.Attempt, scope *runScope) (reason string, err error) {
	wait := step.Wait
	if rt.Alone && step.Timeout == 0 && wait.Event+wait.DAG != "" {
		return "", model.StepErrorf("no event and no other DAG's run ever reaches `rota run`; give --skip-waits, or use `rota serve`")
	}
	switch {
	case wait.Event != "":
		return rt.beginEventWait(wait, a, scope)
	case wait.DAG != "":
		return rt.beginDAGWait(wait, a, scope)
	case step.IsSensor():
		return rt.beginSensor(step, a)
	case wait.File != "":
		return rt.beginFileWait(step, a, scope)
	case wait.Until != "":
		return rt.until(wait.Until, a, scope)
	}
	a.DueAt = model.At(rt.tx.Now.Add(wait.For.Std()))
	return waitingUntil + model.Stamp(a.DueAt.Time), nil
}

const waitingUntil = "waiting until "

func (rt *runTx) until(template dag.Template, a *model.Attempt, scope *runScope) (reason string, err error) {
	moment, err := scope.text("wait.until", template)
	if err != nil {
		return "", err
	}
	zone := time.UTC
	if len(rt.spec.Schedule) > 0 {
		zone = rt.spec.Schedule[0].Zone()
	}
	at := dag.Moment(strings.TrimSpace(moment.Text())).In(zone)
	if at.IsZero() {
		return "", model.StepErrorf("wait.until must be a time such as 2027-01-31 09:00, not %q", moment.ShownText())
	}
	if a.DueAt = model.At(at); moment.Sealed() {
		return waitingUntil + moment.ShownText(), nil
	}
	return waitingUntil + model.Stamp(a.DueAt.Time), nil
}

// checkWait ends an attempt whose wait is over. The workflow's timers tell the time.
func (rt *runTx) checkWait(step *dag.Step, a *model.Attempt, request workflows.AttemptRequest) (err error) {
	var outputs model.Values
	arrived := request.Due
	switch kind := a.WaitKind(); {
	case a.Called() != "":
		return rt.checkCall(step, a, request.TimedOut)
	case rt.stopping():
		return rt.endAttempt(a, rt.stopped(), nil)
	case kind == model.WaitCall && !request.TimedOut:
		return rt.callIfReturned(step, a)
	case kind == model.WaitTime:
		arrived = arrived || !a.DueAt.After(a.StartedAt.Time)
	case kind == model.WaitEvent:
		outputs, arrived, err = rt.eventArrival(step.Wait.Event, *a)
	case kind == model.WaitDAG:
		outputs, arrived, err = rt.runArrival(step, a)
	} // An approval's answer, a file and a query's answer end the attempt as they come.
	switch {
	case err != nil:
		return err
	case arrived:
		return rt.endAttempt(a, model.Outcome{State: model.Succeeded}, outputs)
	case request.TimedOut:
		return rt.endAttempt(a, model.Outcome{State: model.TimedOut, Reason: fmt.Sprintf("after %s it was still %s", timeoutOf(step), a.Reason)}, nil)
	}
	return nil
}

func (rt *runTx) describeWait(a model.Attempt) (*workflows.Wait, error) {
	wait := &workflows.Wait{Kind: a.WaitKind()}
	if wait.Kind == model.WaitTime {
		wait.For = a.DueAt.Sub(a.StartedAt.Time)
	}
	if a.Called() == "" {
		return wait, nil
	}
	called, err := rt.tx.Run(a.Called())
	if err == nil {
		wait.Call, err = rt.leaveToParent(called)
	}
	return wait, err
}
