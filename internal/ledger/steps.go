package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// maxPartsInBatch bounds a transaction, and the answer that Temporal has to store.
const maxPartsInBatch = 10_000

// Advance implements workflows.Ledger.
func (l *Ledger) Advance(ctx context.Context, batch workflows.Batch) (workflows.Answers, error) {
	return store.Get(ctx, l.Store, func(tx *store.Tx) (answers workflows.Answers, err error) {
		b, err := l.openLive(tx, batch.RunRef)
		if err != nil {
			return answers, err
		}
		if b == nil { // The workflow then closes the run, and so learns how it has ended.
			answers.Turns = slices.Repeat([]workflows.Turn{{Ended: model.Cancelled}}, len(batch.Questions))
			return answers, nil
		}
		answers.Turns, err = b.answerAll(batch.Questions)
		goesOn := func(turn workflows.Turn) bool { return turn.Ended == "" }
		if err == nil && batch.Last && len(answers.Turns) == len(batch.Questions) && !slices.ContainsFunc(answers.Turns, goesOn) {
			answers.Closed, err = b.close()
		}
		return answers, err
	})
}

func (b *book) answerAll(questions []workflows.Question) (turns []workflows.Turn, err error) {
	parts := 0
	for _, question := range questions {
		turn, err := b.answer(question)
		if err != nil {
			return nil, fmt.Errorf("step %s of run %s: %w", question.Step, b.run.ID, err)
		}
		turns = append(turns, turn)
		if parts += len(turn.Parts); parts >= maxPartsInBatch {
			break
		}
	}
	return turns, nil
}

func (b *book) answer(q workflows.Question) (workflows.Turn, error) {
	step := b.spec.Step(q.Step)
	if q.Part != model.Whole {
		return b.partTurn(step, q.Part, q.Returned)
	}
	row, _, err := b.tx.Step(b.run.ID, step.Name)
	if err != nil {
		return workflows.Turn{}, err
	}
	if row.State == "" || row.State == model.Waiting {
		if row, err = b.beginStep(step, row, q.Upstream); err != nil {
			return workflows.Turn{}, err
		}
	}
	switch {
	case row.State.Ended():
		return workflows.Turn{Ended: row.State}, nil
	case row.State == model.Waiting:
		return workflows.Turn{}, nil
	case step.Fans():
		return b.fanTurn(step)
	}
	return b.partTurn(step, 0, q.Returned)
}

// beginStep judges a step's condition and splits it into parts.
func (b *book) beginStep(step *dag.Step, row model.Step, upstream workflows.Upstream) (model.Step, error) {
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

// fanTurn lists the parts that are left, those under way first, or ends the step.
func (b *book) fanTurn(step *dag.Step) (workflows.Turn, error) {
	parts, err := b.tx.Parts(b.run.ID, step.Name)
	if err != nil {
		return workflows.Turn{}, err
	}
	var underWay, queued []int
	for _, part := range parts {
		switch part.State {
		case model.Running:
			underWay = append(underWay, part.Index)
		case model.Queued:
			queued = append(queued, part.Index)
		}
	}
	if left := append(underWay, queued...); len(left) > 0 && !b.stopping() {
		return workflows.Turn{Parts: left, UnderWay: len(underWay), Width: step.MaxParallel}, nil
	}
	outcome := joinParts(step, parts)
	if b.stopping() && outcome.State != model.Succeeded {
		outcome = b.stopped()
	}
	_, err = b.endStep(step.Name, outcome)
	return workflows.Turn{Ended: outcome.State}, err
}

// joinParts gives the outcome of a step from those of its parts.
func joinParts(step *dag.Step, parts []model.Part) model.Outcome {
	noun := "item"
	if step.Shards != nil {
		noun = "shard"
	}
	var worst model.Part
	unsuccessful := 0
	for _, part := range parts {
		if part.State != model.Succeeded {
			unsuccessful++
		}
		if gravity[part.State] > gravity[worst.State] {
			worst = part
		}
	}
	if unsuccessful == 0 {
		return model.Outcome{State: model.Succeeded}
	}
	return model.Outcome{State: worst.State, Reason: fmt.Sprintf("%d of %d %ss did not succeed; %s %d %s: %s",
		unsuccessful, len(parts), noun, noun, worst.Index, worst.State.Verb(), worst.Reason)}
}

// gravity ranks the states that keep a step or a run from succeeding.
var gravity = map[model.State]int{model.Cancelled: 1, model.TimedOut: 2, model.Lost: 3, model.Failed: 4}

func (b *book) endStep(name string, outcome model.Outcome) (model.Step, error) {
	row, _, err := b.tx.Step(b.run.ID, name)
	if err != nil {
		return row, err
	}
	row.RunID, row.Name, row.State, row.Reason, row.EndedAt = b.run.ID, name, outcome.State, outcome.Reason, b.now()
	if err := b.tx.SaveStep(row); err != nil {
		return row, err
	}
	return row, b.tx.AddEntry(model.Entry{RunID: row.RunID, Step: name, Part: model.Whole, State: row.State, Reason: row.Reason})
}
