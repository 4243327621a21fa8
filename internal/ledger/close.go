package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/catalog"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// Close implements workflows.Ledger.
func (l *Ledger) Close(ctx context.Context, ref model.RunRef) (model.State, error) {
	return store.Get(ctx, l.Store, func(tx *store.Tx) (model.State, error) {
		b, err := l.openLive(tx, ref)
		if err != nil {
			return "", err
		}
		if b == nil {
			return endedAs(tx, ref)
		}
		return b.close()
	})
}

func (b *book) close() (model.State, error) {
	if b.stopping() {
		return b.stopped().State, b.abandon(b.stopped())
	}
	steps, err := b.tx.Steps(b.run.ID)
	if err != nil {
		return "", err
	}
	outcome := verdict(b.spec, steps)
	if outcome.State == model.Succeeded {
		var outputs model.Values
		outputs, err = b.declaredOutputs()
		b.run.Outputs, b.run.SealedOutputs = b.Vault.SealValues(outputs)
	}
	if failure, ok := asFailure(err); ok {
		outcome, err = failure, nil
	}
	if err != nil {
		return "", err
	}
	return outcome.State, b.end(outcome)
}

// endedAs answers a repeated Close.
func endedAs(tx *store.Tx, ref model.RunRef) (model.State, error) {
	run, err := tx.Run(ref.Run)
	if model.Refused(err) || err == nil && run.Ref() != ref {
		return model.Failed, nil
	}
	return run.State, err
}

// verdict gives the outcome of a run from those of its steps.
func verdict(spec *dag.Spec, steps map[string]model.Step) model.Outcome {
	var worst model.Step
	for _, step := range spec.Steps {
		row := steps[step.Name]
		if !tolerated(step, row) && gravity[row.State] > gravity[worst.State] {
			worst = row
		}
	}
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
			_, err = b.endStep(step.Name, b.stopped())
		case !state.Ended():
			_, err = b.endStep(step.Name, b.neverBegan())
		}
		if err != nil {
			return err
		}
	}
	return b.end(outcome)
}

func (b *book) cutShort(a model.Attempt) error {
	if a.Phase == model.Claimed {
		return b.endAttempt(&a, model.Outcome{State: model.Lost, Reason: b.run.CancelReason}, nil)
	}
	if called, isCall := strings.CutPrefix(a.Topic, model.RunTopicPrefix); isCall {
		if err := b.Scheduler.Cancel(b.tx, called, "its caller, run "+b.run.ID+", has ended"); err != nil {
			return err
		}
	}
	return b.endAttempt(&a, b.stopped(), nil)
}

// end closes the run and adds its children in one transaction, so that each comes once, whatever crashes.
func (b *book) end(outcome model.Outcome) error {
	if err := b.Scheduler.End(b.tx, b.run, outcome); err != nil {
		return err
	}
	named := map[string]int{}
	for _, child := range b.spec.Children {
		named[child.DAG]++
		if !follows(child.On, outcome.State) {
			continue
		}
		run := b.sameSlot(model.ByParent)
		// A retry that ends the same way as before finds this key taken.
		run.TriggerKey = fmt.Sprintf("child:%s:%d:%t", b.run.ID, named[child.DAG], outcome.State == model.Succeeded)
		if err := b.startChild(child, run); err != nil {
			return err
		}
	}
	return nil
}

func follows(on dag.ChildOn, state model.State) bool {
	return on == dag.OnAlways || on == dag.OnSuccess && state == model.Succeeded || on == dag.OnFailure && state.Failure()
}

func (b *book) startChild(child dag.Child, run model.Run) error {
	row, found, err := b.tx.Definition(string(dag.KindDAG), child.DAG)
	if !found || err != nil { // Applying the parent has made sure of the row, which even deletion keeps.
		return err
	}
	version, err := b.Catalog.Version(b.tx.Reader, row.VersionID)
	if err != nil {
		return err
	}
	scope, err := b.scope(b.spec.ClosingReads(), nil)
	if err == nil {
		var params model.Values
		params, err = scope.paramsFor(version.DAG, "params", child.Params)
		b.Vault.SetParams(&run, params)
	}
	if failure, ok := asFailure(err); ok {
		run.TriggerKey = "" // It has not run, so it may still follow a retry of its parent.
		_, err = b.Scheduler.Record(b.tx, version, run, model.Failed, "its parent could not give its "+failure.Reason)
		return err
	}
	if err != nil {
		return err
	}
	return b.Scheduler.Offer(b.tx, catalog.Live{Version: version, Row: row}, run)
}
