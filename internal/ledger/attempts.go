package ledger

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/scheduler/route"
	"github.com/rota/rota/workflows"
)

// partTurn takes a part as far as it can go now. A part that is running always has one open attempt.
func (b *book) partTurn(step *dag.Step, index int, returned *model.Task) (workflows.Turn, error) {
	for {
		part, err := b.tx.Part(b.run.ID, step.Name, index)
		if err != nil || part.State.Ended() {
			return workflows.Turn{Ended: part.State}, err
		}
		a, _, err := b.tx.LastAttempt(b.run.ID, step.Name, index)
		if err == nil && part.State == model.Queued {
			a, err = b.beginPart(step, part, a.Number+1)
		}
		if err == nil && returned != nil && returned.Attempt == a.ID && returned.Placement == a.Placement {
			err = b.takeBack(&a)
		}
		if err != nil {
			return workflows.Turn{}, err
		}
		turn, err := b.attemptTurn(step, &a)
		if failure, ok := asFailure(err); ok {
			err = b.endAttempt(&a, failure, nil)
		}
		if err != nil || a.Phase != model.Over {
			return turn, err
		}
	}
}

func (b *book) beginPart(step *dag.Step, part model.Part, number int) (model.Attempt, error) {
	part.State = model.Running
	if err := b.tx.SavePart(part); err != nil {
		return model.Attempt{}, err
	}
	a := b.newAttempt(step, part, 1, number)
	err := b.tx.AddAttempt(&a)
	return a, err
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

func (b *book) attemptTurn(step *dag.Step, a *model.Attempt) (workflows.Turn, error) {
	var err error
	switch unbegun := a.Phase == model.Pending || a.Phase == model.Ready || a.Phase == model.Placed; {
	case unbegun && b.stopping():
		err = b.endAttempt(a, b.stopped(), nil)
	case a.Phase == model.Pending && a.DueAt.After(b.tx.Now):
		return workflows.Turn{Sleep: a.DueAt.Sub(b.tx.Now)}, nil
	case a.Phase == model.Pending && b.run.HeldBy != "":
		err = setWaiting(b.tx, a, "the run is held by "+b.run.HeldBy)
	case a.Phase == model.Pending && a.Handler == "":
		err = b.park(step, a)
	case a.Phase == model.Pending:
		err = b.makeReady(step, a)
	}
	switch {
	case err != nil:
		return workflows.Turn{}, err
	case a.Phase == model.Parked:
		return b.parkedTurn(step, a)
	case a.Dispatched() || a.Phase == model.Claimed && a.Orphaned: // Its end wakes the workflow.
	case a.Phase == model.Placed || a.Phase == model.Claimed:
		task := model.Task{DAG: a.DAG, Step: a.Step, Attempt: a.ID, Placement: a.Placement}
		turn := workflows.Turn{
			Task: &task, ActivityID: workflows.ActivityID(*a), Queue: model.Queue(a.Group, a.Worker),
			Running: a.Phase == model.Claimed, Stopping: b.stopping(),
		}
		if a.Group == dag.LocalGroup && b.OwnQueue != "" {
			turn.Queue = b.OwnQueue
		}
		return turn, nil
	}
	return workflows.Turn{}, nil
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

// takeBack deals with an attempt whose activity has ended. One that has begun is judged by its lease alone, and gets another.
func (b *book) takeBack(a *model.Attempt) error {
	if a.Phase != model.Placed {
		return nil
	}
	// The pause keeps a worker that turns every task down from being offered them in a tight loop.
	pause := time.Duration(min(a.Placement, 10)) * 500 * time.Millisecond
	a.Avoid, a.Reason = a.Worker, "worker "+a.Worker+" did not take it"
	return b.withdraw(a, model.At(b.tx.Now.Add(pause)))
}

// withdraw takes an attempt that has not begun out of the line for workers, and voids its task.
func (b *book) withdraw(a *model.Attempt, until model.Time) error {
	held := *a
	a.Phase, a.Worker, a.DueAt = model.Pending, "", until
	a.Placement++
	if err := b.tx.SaveAttempt(*a); err != nil {
		return err
	}
	return b.handOver(b.tx, held)
}

// endAttempt frees what an attempt held, and either adds the next one or ends its part.
func (b *book) endAttempt(a *model.Attempt, outcome model.Outcome, outputs model.Values) error {
	held := *a
	a.Phase, a.State, a.Reason, a.Final, a.EndedAt = model.Over, outcome.State, outcome.Reason, outcome.Final, b.now()
	if err := b.tx.SaveAttempt(*a); err != nil {
		return err
	}
	part, err := b.tx.Part(a.RunID, a.Step, a.Part)
	if err != nil {
		return err
	}
	step := b.spec.Step(a.Step)
	again := outcome.State.Failure() && !outcome.Final && a.Try < step.Retry.Attempts && !b.stopping()
	if again || a.Fanned { // Otherwise the step's own entry tells.
		if err := note(b.tx, *a); err != nil {
			return err
		}
	}
	if again {
		err = b.addRetry(step, part, *a)
	} else {
		err = b.endPart(step, part, outcome, outputs)
	}
	return cmp.Or(err, b.handOver(b.tx, held))
}

func (b *book) addRetry(step *dag.Step, part model.Part, failed model.Attempt) error {
	next := b.newAttempt(step, part, failed.Try+1, failed.Number+1)
	if failed.State == model.Lost {
		next.Avoid = failed.Worker
	}
	pause := step.Retry.After(failed.Try)
	if pause == 0 {
		return b.tx.AddAttempt(&next)
	}
	next.DueAt = model.At(b.tx.Now.Add(pause))
	next.Reason = fmt.Sprintf("waiting %s before try %d of %d, at %s", model.Span(pause), next.Try, step.Retry.Attempts, model.Stamp(next.DueAt.Time))
	return cmp.Or(b.tx.AddAttempt(&next), note(b.tx, next))
}

func (b *book) endPart(step *dag.Step, part model.Part, outcome model.Outcome, outputs model.Values) error {
	part.State, part.Reason = outcome.State, outcome.Reason
	part.Outputs, part.SealedOutputs = b.Vault.SealValues(outputs)
	if outcome.State == model.Succeeded {
		part.Checkpoint = nil
	}
	if err := b.tx.SavePart(part); err != nil || step.Fans() {
		return err
	}
	_, err := b.endStep(step.Name, outcome)
	return err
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
