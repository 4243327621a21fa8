package ledger

import (
	"context"
	"fmt"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// Open implements workflows.Store.
func (l *Ledger) Open(ctx context.Context, ref model.RunRef) (workflows.Plan, error) {
	return store.Get(ctx, l.Store, func(tx *store.Tx) (workflows.Plan, error) {
		b, err := l.openLive(tx, ref)
		if b == nil || err != nil {
			return workflows.Plan{}, err
		}
		if b.run.State == model.Queued || b.run.OldWorkflow {
			if b.run.OldWorkflow = false; b.run.State == model.Queued {
				b.run.State, b.run.Reason, b.run.StartedAt, b.run.Expired = model.Running, "", b.now(), false
			}
			if err := tx.SaveRun(b.run); err != nil {
				return workflows.Plan{}, err
			}
		}
		plan, err := b.plan()
		if err != nil || plan.Stopping || len(plan.Steps) > workflows.MaxBatch { // A large graph may fill a payload by itself.
			return plan, err
		}
		plan.Begun, err = b.beginRoots(plan.Steps)
		return plan, err
	})
}

func (b *book) plan() (workflows.Plan, error) {
	reached, err := b.tx.Steps(b.run.ID)
	if err != nil {
		return workflows.Plan{}, err
	}
	plan := workflows.Plan{Timeout: b.spec.Timeout.Std(), Elapsed: b.now().Sub(b.run.StartedAt.Time), Stopping: b.stopping()}
	index := make(map[string]int, len(b.spec.Steps))
	for i, step := range b.spec.Steps {
		index[step.Name] = i
	}
	for _, step := range b.spec.Steps {
		node := workflows.Node{Name: step.Name, State: reached[step.Name].State, ContinueOnError: step.ContinueOnError}
		for _, need := range step.Needs {
			node.Needs = append(node.Needs, index[need])
		}
		plan.Steps = append(plan.Steps, node)
	}
	return plan, nil
}

func (b *book) beginRoots(nodes []workflows.Node) (map[string]workflows.Begun, error) {
	var roots []workflows.StepRequest
	for _, node := range nodes {
		if len(node.Needs) == 0 && !node.State.Ended() {
			roots = append(roots, workflows.StepRequest{Step: node.Name})
		}
	}
	begun, err := b.beginSteps(roots)
	byName := make(map[string]workflows.Begun, len(begun))
	for i, step := range begun {
		byName[roots[i].Step] = step
	}
	return byName, err
}

// Stop implements workflows.Store.
func (l *Ledger) Stop(ctx context.Context, stop workflows.Stop) error {
	return l.Store.Update(ctx, func(tx *store.Tx) error {
		b, err := l.openLive(tx, stop.RunRef)
		if b == nil || err != nil || b.stopping() {
			return err
		}
		b.run.CancelReason = "cancelled in Temporal"
		if stop.TimedOut {
			b.run.CancelReason = fmt.Sprintf("the run took longer than its timeout of %s", b.spec.Timeout)
		}
		b.run.Reason, b.run.Expired, b.run.CancelSent = "stopping: "+b.run.CancelReason, stop.TimedOut, true
		return tx.SaveRun(b.run)
	})
}
