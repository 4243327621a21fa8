package ledger

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// maxPartsInBatch bounds a transaction, and the answer that Temporal has to store.
const maxPartsInBatch = 10_000

// Place implements workflows.Store.
func (l *Ledger) Place(ctx context.Context, batch workflows.Batch) (workflows.Placements, error) {
	return store.Get(ctx, l.Store, func(tx *store.Tx) (placed workflows.Placements, err error) {
		b, err := l.openLive(tx, batch.RunRef)
		if b == nil || err != nil {
			return workflows.Placements{RunEnded: true}, err
		}
		if err := b.recordEnds(batch.Ends); err != nil {
			return placed, err
		}
		for _, request := range batch.Attempts {
			a, err := b.placeAttempt(request)
			if err != nil {
				return placed, fmt.Errorf("step %s of run %s: %w", request.PartRef, b.run.ID, err)
			}
			placed.Attempts = append(placed.Attempts, a)
		}
		placed.Steps, err = b.beginSteps(batch.Steps)
		return placed, err
	})
}

// beginSteps stops early once it has split many parts.
func (b *book) beginSteps(requests []workflows.StepRequest) (all []workflows.Begun, err error) {
	for i, parts := 0, 0; i < len(requests) && parts < maxPartsInBatch; i++ {
		begun, err := b.beginStep(b.spec.Step(requests[i].Step), requests[i].Upstream)
		if err != nil {
			return nil, fmt.Errorf("step %s of run %s: %w", requests[i].Step, b.run.ID, err)
		}
		if all = append(all, begun); begun.FanOut != nil {
			parts += len(begun.FanOut.Parts)
		}
	}
	return all, nil
}

func (b *book) beginStep(step *dag.Step, upstream workflows.Upstream) (workflows.Begun, error) {
	begun := workflows.Begun{Retry: step.Retry, Timeout: timeoutOf(step).Std()}
	row, _, err := b.tx.Step(b.run.ID, step.Name)
	if err == nil && (row.State == "" || row.State == model.Waiting) {
		row, err = b.evaluateStep(step, row, upstream)
	}
	switch {
	case err != nil:
	case row.State.Ended():
		begun = workflows.Begun{Result: new(b.resultOf(model.Outcome{State: row.State, Reason: row.Reason}, nil, model.MaxPartPreview))}
	case row.State == model.Waiting:
		begun.Reason = b.waitReason(row.Reason, model.WaitPlace)
	case step.Fans():
		begun.FanOut, err = b.partsLeft(step)
	default:
		begun.Attempt = new(workflows.Attempt)
		*begun.Attempt, err = b.placeAttempt(workflows.AttemptRequest{PartRef: workflows.PartRef{Step: step.Name, Part: model.Whole}})
	}
	return begun, err
}

func timeoutOf(step *dag.Step) dag.Duration {
	if step.Approve != nil {
		return step.Approve.Expires
	}
	return step.Timeout
}

// evaluateStep evaluates a step's condition and splits it into parts.
func (b *book) evaluateStep(step *dag.Step, row model.Step, upstream workflows.Upstream) (model.Step, error) {
	if b.stopping() {
		return b.endStep(step.Name, b.neverBegan())
	}
	outcome, err := b.prepareStep(step, upstream)
	if failure, ok := asFailure(err); ok {
		outcome, err = failure, nil
	}
	switch {
	case err != nil || outcome.State == row.State && outcome.Reason == row.Reason:
		return row, err
	case outcome.State.Ended():
		return b.endStep(step.Name, outcome)
	}
	row = model.Step{RunID: b.run.ID, Name: step.Name, State: outcome.State, Reason: outcome.Reason, StartedAt: b.now()}
	if step.Fans() { // Of any other step, its attempt tells.
		err = b.tx.AddEntry(model.Entry{RunID: row.RunID, Step: row.Name, Part: model.Whole, State: row.State, Reason: row.Reason})
	}
	return row, cmp.Or(err, b.tx.SaveStep(row))
}

func (b *book) prepareStep(step *dag.Step, upstream workflows.Upstream) (model.Outcome, error) {
	scope := &runScope{}
	var err error
	if step.If != "" || step.Fans() {
		if scope, err = b.scope(step.Reads(), nil); err != nil {
			return model.Outcome{}, err
		}
	}
	scope.Success, scope.Failure = upstream.Blocker == "", upstream.Failure
	holds := scope.Success
	if step.If != "" {
		if holds, err = scope.holds(step.If); err != nil {
			return model.Outcome{}, err
		}
	}
	if !holds {
		return b.skipped(step, upstream)
	}
	wait, err := b.split(step, scope)
	if wait != "" {
		return model.Outcome{State: model.Waiting, Reason: wait}, err
	}
	return model.Outcome{State: model.Running}, err
}

func (b *book) skipped(step *dag.Step, upstream workflows.Upstream) (model.Outcome, error) {
	if upstream.Blocker == "" {
		return model.Outcome{State: model.Skipped, Reason: "its condition is false: " + strings.TrimSpace(string(step.If))}, nil
	}
	blocker, _, err := b.tx.Step(b.run.ID, upstream.Blocker)
	return model.Outcome{State: model.Skipped, Reason: "step " + blocker.Name + " " + blocker.State.Verb()}, err
}

func (b *book) neverBegan() model.Outcome {
	return model.Outcome{State: model.Cancelled, Reason: "never began: " + b.run.CancelReason}
}

// partsLeft lists those that are open first.
func (b *book) partsLeft(step *dag.Step) (*workflows.FanOut, error) {
	parts, err := b.tx.Parts(b.run.ID, step.Name)
	fan := &workflows.FanOut{MaxParallel: step.MaxParallel}
	var queued []int
	for _, part := range parts {
		switch {
		case part.State == model.Running:
			fan.Parts = append(fan.Parts, part.Index)
		case part.State == model.Queued:
			queued = append(queued, part.Index)
		case part.State != model.Succeeded:
			fan.Failed = true
		}
	}
	fan.Open, fan.Parts = len(fan.Parts), append(fan.Parts, queued...)
	return fan, err
}
