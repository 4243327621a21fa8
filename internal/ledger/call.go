package ledger

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/catalog"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/scheduler"
)

// WaitingForRun is the reason of a call step, up to the ID of the run that it called.
const WaitingForRun = "waiting for run "

func (b *book) beginCall(call *dag.Call, a *model.Attempt, part model.Part, scope dag.Scope) (reason string, err error) {
	given, err := texts("call.params", call.Params, scope)
	if err != nil {
		return "", err
	}
	live, err := b.Catalog.LiveOrAwaited(b.tx.Reader, dag.KindDAG, call.DAG)
	if errors.Is(err, model.ErrNotFound) {
		return "", mistake{err}
	} else if err != nil {
		return "", err
	}
	if live.Row.Awaited {
		a.Topic = model.ReturnTopic(call.DAG)
		return scheduler.WhyAwaited(live.Row), nil
	}
	params, err := live.DAG.ResolveParams(given)
	if err != nil {
		return "", mistakef("call.params: %w", err)
	}
	if part.Called, err = b.calledRun(live, params, part.Called, b.run.Latest && a.Try == 1); err != nil {
		return "", err
	}
	a.Topic = model.RunTopic(part.Called)
	return WaitingForRun + part.Called, b.tx.SavePart(part)
}

// calledRun starts a run of the DAG. If an earlier attempt called one with the same parameters, that run
// carries on instead, so that its steps that succeeded are not done twice.
func (b *book) calledRun(live catalog.Live, params model.Params, earlier string, latest bool) (id string, err error) {
	if earlier != "" {
		called, err := b.open(b.tx, earlier)
		switch {
		case errors.Is(err, model.ErrNotFound):
		case err != nil:
			return "", err
		case called.run.DAG != live.Name || !agree(called.run.Params, params):
		case !called.run.State.Ended() || called.run.State == model.Succeeded:
			return earlier, nil
		case latest:
			called.run.Params, called.run.Latest = params, true
			return earlier, called.retry(live.Version, "", "run "+b.run.ID)
		default:
			called.run.Latest = false
			return earlier, called.retry(called.version, "", "run "+b.run.ID)
		}
	}
	run := b.sameSlot(model.ByCall)
	run.Params = params
	added, err := b.Scheduler.Enqueue(b.tx, live.Version, run)
	if err != nil {
		return "", err
	}
	return added.ID, nil
}

// agree reports whether two sets of parameters are the same in those that both have.
func agree(a, b model.Params) bool {
	for name, value := range a {
		if other, has := b[name]; has && other != value {
			return false
		}
	}
	return true
}

// sameSlot starts the record of a run that this one sets off.
func (b *book) sameSlot(cause model.Cause) model.Run {
	return model.Run{
		Cause: cause, Parent: b.run.ID, StartedBy: b.run.StartedBy, RerunBy: b.run.RerunBy,
		ScheduledAt: b.run.ScheduledAt, Date: b.run.Date, IntervalStart: b.run.IntervalStart, IntervalEnd: b.run.IntervalEnd,
		ParentOverridden: len(scheduler.Overrides(b.spec, b.run)) > 0,
	}
}

// followCall ends the attempt once the called run has ended. A stop or a timeout cancels that run, and waits for it.
func (b *book) followCall(a *model.Attempt, limit dag.Duration, overdue bool) error {
	if strings.HasPrefix(a.Topic, model.ReturnTopicPrefix) {
		return b.followReturn(a, limit, overdue)
	}
	id := strings.TrimPrefix(a.Topic, model.RunTopicPrefix)
	if b.stopping() || overdue {
		if err := b.Scheduler.Cancel(b.tx, id, "its caller, run "+b.run.ID+", stopped waiting for it"); err != nil {
			return err
		}
	}
	called, err := b.tx.Run(id)
	if err != nil || !called.State.Ended() {
		return err
	}
	outcome := model.Outcome{State: model.Failed, Reason: fmt.Sprintf("run %s %s: %s", id, called.State.Verb(), called.Reason)}
	switch {
	case called.State == model.Succeeded:
		outcome = model.Outcome{State: model.Succeeded}
	case b.stopping():
		outcome = b.stopped()
	case called.State == model.Cancelled && overdue:
		outcome = model.Outcome{State: model.TimedOut, Reason: fmt.Sprintf("run %s took longer than the step's timeout of %s", id, limit)}
	case called.State == model.Cancelled: // A person stopped it, and `retry` must not start it again.
		outcome.Final = true
	case called.State == model.TimedOut:
		outcome.State = model.TimedOut
	default: // Such as a rejected approval, which must not simply be asked again.
		if outcome.Final, err = b.tx.FailedForGood(called.Ref()); err != nil {
			return err
		}
	}
	return b.endAttempt(a, outcome, called.Outputs)
}
