package runs

import (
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
func (s *Service) Place(ctx context.Context, batch workflows.Batch) (workflows.Placements, error) {
	return store.Get(ctx, s.Store.OfRun(batch.Run), func(tx *store.Tx) (placed workflows.Placements, err error) {
		if err := preload(tx, batch); err != nil {
			return placed, err
		}
		rt, err := s.openLive(tx, batch.RunRef)
		if rt == nil || err != nil {
			return workflows.Placements{RunEnded: true}, err
		}
		if err := rt.recordEnds(batch.Ends); err != nil {
			return placed, err
		}
		for _, request := range batch.Attempts {
			a, err := rt.placeAttempt(request)
			if err != nil {
				return placed, fmt.Errorf("step %s of run %s: %w", request.PartRef, rt.run.ID, err)
			}
			placed.Attempts = append(placed.Attempts, a)
		}
		placed.Steps, err = rt.beginSteps(batch.Steps)
		return placed, err
	})
}

func preload(tx *store.Tx, batch workflows.Batch) error {
	var steps []string
	parts := map[string][]int{}
	for _, request := range batch.Steps {
		steps = append(steps, request.Step)
	}
	for _, end := range batch.Ends {
		steps, parts[end.Step] = append(steps, end.Step), append(parts[end.Step], max(end.Part, 0))
	}
	for _, request := range batch.Attempts {
		parts[request.Step] = append(parts[request.Step], max(request.Part, 0))
	}
	return tx.PreloadParts(batch.Run, steps, parts)
}

// beginSteps stops early once it has split many parts.
func (rt *runTx) beginSteps(requests []workflows.StepRequest) (all []workflows.Begun, err error) {
	for i, parts := 0, 0; i < len(requests) && parts < maxPartsInBatch; i++ {
		begun, err := rt.beginStep(rt.spec.Step(requests[i].Step), requests[i].Upstream)
		if err != nil {
			return nil, fmt.Errorf("step %s of run %s: %w", requests[i].Step, rt.run.ID, err)
		}
		if all = append(all, begun); begun.FanOut != nil {
			parts += len(begun.FanOut.Parts)
		}
	}
	return all, nil
}

func (rt *runTx) beginStep(step *dag.Step, upstream workflows.Upstream) (workflows.Begun, error) {
	begun := workflows.Begun{Retry: step.Retry, Timeout: timeoutOf(step).Std()}
	row, _, err := rt.tx.Step(rt.run.ID, step.Name)
	if err == nil && (row.State == "" || row.State == model.Waiting) {
		row, err = rt.evaluateStep(step, row, upstream)
	}
	switch {
	case err != nil:
	case row.State.Ended():
		begun = workflows.Begun{Result: new(rt.resultOf(model.Outcome{State: row.State, Reason: row.Reason}, nil, model.MaxPartPreview))}
	case row.State == model.Waiting:
		begun.Reason = rt.waitReason(row.Reason, model.WaitPlace)
	case step.Fans():
		begun.FanOut, err = rt.partsLeft(step)
	default:
		begun.Attempt = new(workflows.Attempt)
		*begun.Attempt, err = rt.placeAttempt(workflows.AttemptRequest{PartRef: workflows.PartRef{Step: step.Name, Part: model.Whole}})
		if result := begun.Attempt.Result; result != nil && result.State == model.Succeeded && step.Wait != nil && step.Wait.Until != "" {
			begun = workflows.Begun{Result: result} // Its time had passed, so there is nothing to show.
		}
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
func (rt *runTx) evaluateStep(step *dag.Step, row model.Step, upstream workflows.Upstream) (model.Step, error) {
	if rt.stopping() {
		return rt.endStep(step.Name, rt.neverBegan())
	}
	outcome, err := rt.prepareStep(step, upstream)
	if failure, ok := model.AsFailure(err); ok {
		outcome, err = failure, nil
	}
	switch {
	case err != nil || outcome.State == row.State && outcome.Reason == row.Reason:
		return row, err
	case outcome.State.Ended():
		return rt.endStep(step.Name, outcome)
	}
	row = model.Step{RunID: rt.run.ID, Name: step.Name, State: outcome.State, Reason: outcome.Reason, StartedAt: rt.now()}
	if step.Fans() { // Of any other step, its attempt tells.
		err = rt.tx.AddEntry(model.Entry{RunID: row.RunID, Step: row.Name, Part: model.Whole, State: row.State, Reason: row.Reason})
	}
	if err != nil {
		return row, err
	}
	return row, rt.tx.SaveStep(row)
}

func (rt *runTx) prepareStep(step *dag.Step, upstream workflows.Upstream) (model.Outcome, error) {
	if rt.Trial.OneStep(rt.run.DAG) {
		return rt.prepareInTrial(step)
	}
	scope := &runScope{}
	var err error
	if step.If != "" || step.Fans() {
		if scope, err = rt.scope("step "+step.Name, step.Reads(), nil); err != nil {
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
		return rt.skipped(step, upstream)
	}
	return rt.beginParts(step, scope)
}

func (rt *runTx) beginParts(step *dag.Step, scope *runScope) (model.Outcome, error) {
	if step.Wait != nil && rt.Trial.SkipWaits {
		return rt.standIn(step, "passed by --skip-waits")
	}
	wait, err := rt.split(step, scope)
	if wait != "" {
		return model.Outcome{State: model.Waiting, Reason: wait}, err
	}
	return model.Outcome{State: model.Running}, err
}

func (rt *runTx) skipped(step *dag.Step, upstream workflows.Upstream) (model.Outcome, error) {
	if upstream.Blocker == "" {
		return model.Outcome{State: model.Skipped, Reason: "its condition is false: " + strings.TrimSpace(string(step.If))}, nil
	}
	blocker, _, err := rt.tx.Step(rt.run.ID, upstream.Blocker)
	return model.Outcome{State: model.Skipped, Reason: "step " + blocker.Name + " " + blocker.State.Verb()}, err
}

func (rt *runTx) neverBegan() model.Outcome {
	return model.Outcome{State: model.Cancelled, Reason: "never began: " + rt.run.CancelReason}
}

// partsLeft lists those that are open first.
func (rt *runTx) partsLeft(step *dag.Step) (*workflows.FanOut, error) {
	parts, err := rt.tx.PartOutcomes(rt.run.ID, step.Name)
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
