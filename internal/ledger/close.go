package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// Close implements workflows.Store.
func (l *Ledger) Close(ctx context.Context, batch workflows.Batch) (workflows.Closed, error) {
	return store.Get(ctx, l.Store, func(tx *store.Tx) (closed workflows.Closed, err error) {
		b, err := l.open(tx, batch.Run)
		if model.Refused(err) || err == nil && b.run.Ref() != batch.RunRef {
			return workflows.Closed{Result: model.Result{State: model.Cancelled, Reason: "the run has been retried or deleted since"}}, nil
		}
		if err == nil && !b.run.State.Ended() {
			err = b.close(batch.Ends)
		}
		if err == nil {
			closed.Result, err = b.runResult()
		}
		if err == nil {
			closed.Children, err = b.childrenToStart()
		}
		return closed, err
	})
}

func (b *book) close(ends []workflows.PartRef) error {
	if err := b.recordEnds(ends); err != nil {
		return err
	}
	if b.stopping() {
		return b.abandon(b.stopped())
	}
	steps, err := b.tx.Steps(b.run.ID)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(b.spec.Steps, func(step *dag.Step) bool { return !steps[step.Name].State.Ended() }); i >= 0 {
		// It must not pass for a success.
		b.run.CancelReason = "its workflow ended before step " + b.spec.Steps[i].Name + " did"
		return b.abandon(model.Outcome{State: model.Failed, Reason: b.run.CancelReason})
	}
	outcome := outcomeOfRun(worstStep(b.spec, steps))
	if outcome.State == model.Succeeded {
		var outputs model.Values
		outputs, err = b.declaredOutputs()
		b.run.Outputs, b.run.SealedOutputs = b.Vault.SealValues(outputs)
	}
	if failure, ok := asFailure(err); ok {
		outcome, err = failure, nil
	}
	if err != nil {
		return err
	}
	return b.end(outcome)
}

// worstStep is the one that decides a run's outcome. It is zero if the run succeeds.
func worstStep(spec *dag.Spec, steps map[string]model.Step) (worst model.Step) {
	for _, step := range spec.Steps {
		if row := steps[step.Name]; !tolerated(step, row) && severity[row.State] > severity[worst.State] {
			worst = row
		}
	}
	return worst
}

func outcomeOfRun(worst model.Step) model.Outcome {
	outcome := model.Outcome{State: worst.State, Reason: fmt.Sprintf("step %s %s: %s", worst.Name, worst.State.Verb(), worst.Reason)}
	switch worst.State {
	case "":
		return model.Outcome{State: model.Succeeded}
	case model.Lost:
		outcome.State = model.Failed
	}
	return outcome
}

func tolerated(step *dag.Step, row model.Step) bool {
	return step.ContinueOnError && row.State.Failure()
}

func (b *book) declaredOutputs() (model.Values, error) {
	if len(b.spec.Outputs) == 0 {
		return nil, nil
	}
	scope, err := b.scope(b.spec.ClosingReads(), nil)
	if err != nil {
		return nil, err
	}
	outputs := model.Values{}
	for _, name := range slices.Sorted(maps.Keys(b.spec.Outputs)) {
		if outputs[name], err = scope.value("outputs."+name, b.spec.Outputs[name].Value); err != nil {
			return nil, err
		}
	}
	if size := outputs.Plain().Size(); size > model.MaxOutputs {
		return nil, mistakef("the run's outputs come to %d KiB, and the most is %d", size>>10, model.MaxOutputs>>10)
	}
	return outputs, nil
}

// abandon ends a stopping run, with whatever in it has not ended.
func (b *book) abandon(outcome model.Outcome) error {
	open, err := b.tx.OpenAttempts(b.run.ID)
	if err != nil {
		return err
	}
	// Those that hold no place go first, or they would be handed the places of the others.
	for _, holders := range []bool{false, true} {
		for _, a := range open {
			if holds := a.Phase == model.Placed || a.Phase == model.Claimed; holds == holders {
				if err := b.cutShort(a); err != nil {
					return err
				}
			}
		}
	}
	steps, err := b.tx.Steps(b.run.ID)
	if err != nil {
		return err
	}
	for _, step := range b.spec.Steps {
		switch state := steps[step.Name].State; {
		case state == model.Running:
			err = b.abandonStep(step)
		case !state.Ended():
			_, err = b.endStep(step.Name, b.neverBegan())
		}
		if err != nil {
			return err
		}
	}
	return b.end(outcome)
}

func (b *book) abandonStep(step *dag.Step) error {
	open, err := b.tx.PartsFrom(b.run.ID, step.Name, model.Running, 0, MaxItems)
	for i := 0; i < len(open) && err == nil; i++ {
		err = b.endWithLastAttempt(step.Name, open[i].Index)
	}
	if err == nil && (step.Fans() || len(open) == 0) {
		_, err = b.endStep(step.Name, b.stopped())
	}
	return err
}

func (b *book) cutShort(a model.Attempt) error {
	if a.Phase == model.Claimed {
		return b.endAttempt(&a, model.Outcome{State: model.Lost, Reason: b.run.CancelReason}, nil)
	}
	if called := a.Called(); called != "" {
		if err := b.Scheduler.Cancel(b.tx, called, "its caller, run "+b.run.ID+", has ended"); err != nil {
			return err
		}
	}
	return b.endAttempt(&a, b.stopped(), nil)
}
