package ledger

import (
	"fmt"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/excerpt"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/scheduler/route"
	"github.com/rota/rota/workflows"
)

// placeAttempt finds or adds the attempt that a request is about, and takes it as far as it can go now.
func (b *book) placeAttempt(request workflows.AttemptRequest) (workflows.Attempt, error) {
	step := b.spec.Step(request.Step)
	part, err := b.tx.Part(b.run.ID, step.Name, max(request.Part, 0))
	if err != nil {
		return workflows.Attempt{}, err
	}
	a, _, err := b.tx.LastAttempt(b.run.ID, step.Name, part.Index)
	switch {
	case err != nil:
	case part.State == model.Queued:
		a, err = b.addFirstAttempt(step, part, a.Number+1)
	case part.State.Ended():
		a.Final = a.State != model.Succeeded
	case a.Phase == model.Over && request.Retry == a.Try+1 && !b.stopping():
		a, err = b.addRetry(step, part, a, request.Delay)
	case request.Unanswered != nil && *request.Unanswered == a.TaskID():
		err = b.checkUnanswered(step, &a, request.TimedOut)
	}
	if err == nil {
		err = b.advance(step, &a, request)
	}
	if failure, ok := asFailure(err); ok {
		err = b.endAttempt(&a, failure, nil)
	}
	if err != nil {
		return workflows.Attempt{}, err
	}
	return b.describeAttempt(a, part)
}

func (b *book) addFirstAttempt(step *dag.Step, part model.Part, number int) (model.Attempt, error) {
	part.State = model.Running
	if err := b.tx.SavePart(part); err != nil {
		return model.Attempt{}, err
	}
	a := b.newAttempt(step, part, 1, number)
	err := b.tx.AddAttempt(&a)
	return a, err
}

func (b *book) addRetry(step *dag.Step, part model.Part, failed model.Attempt, delay time.Duration) (model.Attempt, error) {
	next := b.newAttempt(step, part, failed.Try+1, failed.Number+1)
	if failed.State == model.Lost {
		next.Avoid = failed.Worker
	}
	if err := b.tx.LogAttempt(failed); err != nil {
		return next, err
	}
	if len(part.Outputs) > 0 {
		part.Outputs, part.SealedOutputs = nil, nil
		if err := b.tx.SavePart(part); err != nil {
			return next, err
		}
	}
	if delay > 0 {
		next.DueAt = model.At(b.tx.Now.Add(delay))
		next.Reason = fmt.Sprintf("waiting %s before try %d of %d, at %s", model.Span(delay), next.Try, step.Retry.Attempts, model.Stamp(next.DueAt.Time))
		if err := b.tx.LogAttempt(next); err != nil {
			return next, err
		}
	}
	err := b.tx.AddAttempt(&next)
	return next, err
}

func (b *book) newAttempt(step *dag.Step, part model.Part, try, number int) model.Attempt {
	return model.Attempt{
		RunID: b.run.ID, Generation: b.run.Generation, Step: step.Name, Part: part.Index, Fanned: step.Fans(),
		Try: try, Number: number, Phase: model.Pending, State: model.Waiting,
		DAG: b.run.DAG, Priority: b.run.Priority, Group: b.groupOf(step), Handler: handlerOf(step),
		Pool: step.Pool, Strategy: step.Route.Strategy,
		Assigned: part.Assigned, Tied: step.Shards != nil && step.Shards.Strategy == route.All,
	}
}

// checkUnanswered deals with an attempt whose activity has ended with no result. One that has begun is ended only by its worker or its lease.
func (b *book) checkUnanswered(step *dag.Step, a *model.Attempt, timedOut bool) error {
	switch {
	case a.Phase == model.Placed:
		// The pause keeps a worker that turns every task down from being offered them in a tight loop.
		pause := time.Duration(min(a.Placement, 10)) * 500 * time.Millisecond
		a.Avoid, a.Reason = a.Worker, "worker "+a.Worker+" did not take it"
		return b.withdraw(b.tx, a, model.At(b.tx.Now.Add(pause)))
	case a.Phase == model.Claimed && timedOut && step.Timeout > 0 && b.tx.Now.Sub(a.StartedAt.Time) > step.Timeout.Std():
		a.Overdue = true
		return b.tx.SaveAttempt(*a)
	}
	return nil
}

func (b *book) advance(step *dag.Step, a *model.Attempt, request workflows.AttemptRequest) error {
	switch unbegun := a.Phase == model.Pending || a.Phase == model.Ready || a.Phase == model.Placed; {
	case unbegun && b.stopping():
		return b.endAttempt(a, b.stopped(), nil)
	case a.Phase == model.Parked:
		return b.checkWait(step, a, request)
	case a.Phase != model.Pending || a.DueAt.After(b.tx.Now):
		return nil
	case b.run.HeldBy != "":
		return b.tx.SetWaiting(a, "the run is held by "+b.run.HeldBy)
	case a.Handler != "":
		return b.makeReady(step, a)
	}
	if err := b.park(step, a); err != nil {
		return err
	}
	return b.checkWait(step, a, workflows.AttemptRequest{})
}

func (b *book) makeReady(step *dag.Step, a *model.Attempt) error {
	a.Phase, a.Reason, a.RouteKey = model.Ready, "", a.DAG+"/"+a.Step
	a.Line, a.Turn = "", 0
	if err := b.findUpstream(step, a); err != nil {
		return err
	}
	if step.Route.Key != "" {
		scope, _, err := b.attemptScope(step.Reads(), a)
		if err != nil {
			return err
		}
		key, err := scope.text("route.key", step.Route.Key)
		if err != nil {
			return err
		}
		if a.RouteKey = key.Text(); key.Sealed() {
			a.RouteKey = b.Vault.Digest(a.RouteKey)
		}
	}
	return b.newPlacer(b.tx).place(a)
}

// describeAttempt tells the workflow where an attempt stands.
func (b *book) describeAttempt(a model.Attempt, part model.Part) (described workflows.Attempt, err error) {
	described = workflows.Attempt{Try: a.Try, Running: a.Phase == model.Claimed, Stopping: b.stopping()}
	if !a.StartedAt.IsZero() {
		described.Elapsed = b.now().Sub(a.StartedAt.Time)
	}
	switch {
	case a.Phase == model.Over:
		result, err := b.storedResult(b.tx.Reader, a)
		described.Result = &result
		return described, err
	case a.Phase == model.Placed || a.Phase == model.Claimed && !a.Orphaned:
		described.Task = &model.Task{DAG: a.DAG, Step: a.Step, Worker: a.Worker, Attempt: a.ID, Placement: a.Placement}
		if b.UserText {
			described.Task.Item = excerpt.Of(model.Text([]byte(part.Item))+part.ShardParam, model.MaxPartPreview/2)
		}
		described.Queue = b.queueOf(a)
		return described, nil
	case a.Phase == model.Parked:
		described.Wait, err = b.describeWait(a)
	case a.Phase == model.Pending:
		described.Delay = max(a.DueAt.Sub(b.now().Time), 0)
	}
	described.Reason = b.waitReason(a.Reason, a.WaitKind())
	return described, err
}

func (b *book) groupOf(step *dag.Step) string {
	if b.Alone && step.Group != "" {
		return dag.LocalGroup
	}
	return step.Group
}

// handlerOf is empty for a step that takes no worker.
func handlerOf(step *dag.Step) string {
	if step.Kind() == dag.StepRun {
		return model.ScriptHandler
	}
	return step.Uses
}
