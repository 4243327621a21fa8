package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// Claim implements workflows.Ledger.
func (l *Ledger) Claim(ctx context.Context, input workflows.Input) (workflows.Graph, error) {
	return store.Get(ctx, l.Store, func(tx *store.Tx) (workflows.Graph, error) {
		b, err := l.openLive(tx, input.RunRef)
		if b == nil || err != nil {
			return workflows.Graph{}, err
		}
		switch {
		case b.run.State == model.Queued:
			b.run.State, b.run.Reason, b.run.StartedAt, b.run.Leg, b.run.Expired = model.Running, "", b.now(), 0, false
			err = tx.SaveRun(b.run)
		case input.Leg > b.run.Leg:
			err = b.beginLeg(input.Leg)
		}
		if err != nil {
			return workflows.Graph{}, err
		}
		graph, err := b.graph()
		if err == nil {
			graph.Turns, err = b.answerAll(graph.Opening())
		}
		return graph, err
	})
}

// beginLeg voids the tasks that the last leg sent out and that have not begun, since no activity outlives a leg.
func (b *book) beginLeg(leg int) error {
	b.run.Leg = leg
	if err := b.tx.SaveRun(b.run); err != nil {
		return err
	}
	open, err := b.tx.OpenAttempts(b.run.ID)
	if err != nil {
		return err
	}
	for _, a := range open {
		if a.Phase == model.Ready || a.Phase == model.Placed {
			err = b.withdraw(&a, model.Time{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *book) graph() (workflows.Graph, error) {
	reached, err := b.tx.Steps(b.run.ID)
	if err != nil {
		return workflows.Graph{}, err
	}
	graph := workflows.Graph{LostAfter: b.LostAfter, Stopping: b.stopping()}
	if b.spec.Timeout > 0 {
		graph.Timeout = max(b.run.StartedAt.Add(b.spec.Timeout.Std()).Sub(b.tx.Now), time.Millisecond)
	}
	index := make(map[string]int, len(b.spec.Steps))
	for i, step := range b.spec.Steps {
		index[step.Name] = i
	}
	for _, step := range b.spec.Steps {
		node := workflows.Node{Name: step.Name, State: reached[step.Name].State, ContinueOnError: step.ContinueOnError}
		for _, need := range step.Needs {
			node.Needs = append(node.Needs, index[need])
		}
		graph.Nodes = append(graph.Nodes, node)
	}
	return graph, nil
}

// Halt implements workflows.Ledger.
func (l *Ledger) Halt(ctx context.Context, halt workflows.Halt) error {
	return l.Store.Update(ctx, func(tx *store.Tx) error {
		b, err := l.openLive(tx, halt.RunRef)
		if b == nil || err != nil || b.stopping() {
			return err
		}
		b.run.CancelReason = "cancelled in Temporal"
		if halt.TimedOut {
			b.run.CancelReason = fmt.Sprintf("the run took longer than its timeout of %s", b.spec.Timeout)
		}
		b.run.Reason, b.run.Expired, b.run.CancelSent = "stopping: "+b.run.CancelReason, halt.TimedOut, true
		return tx.SaveRun(b.run)
	})
}
