package ledger

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// Within a generation, a step that has ended does not change.
type resultKey struct {
	model.RunRef
	step string
}

// scope loads what expressions read, but for secrets. The part may be nil.
func (b *book) scope(reads dag.Reads, part *model.Part) (dag.Scope, error) {
	run := b.run
	scope := dag.Scope{
		Spec: b.spec, Params: run.Params, Steps: map[string]dag.StepResult{},
		Run: dag.RunFacts{
			ID: run.ID, DAG: run.DAG, Date: run.Date, Attempt: 1,
			ScheduledAt: run.ScheduledAt.Time, IntervalStart: run.IntervalStart.Time, IntervalEnd: run.IntervalEnd.Time,
		},
	}
	if part != nil {
		scope.Item, scope.Shard = json.RawMessage(part.Item), shardFacts(*part)
	}
	for _, name := range reads.Steps {
		result, err := b.result(name)
		if err != nil {
			return scope, err
		}
		scope.Steps[name] = result
	}
	if run.EventID != 0 && reads.Event {
		event, err := b.tx.Event(run.EventID)
		if err != nil {
			return scope, err
		}
		scope.Event = json.RawMessage(event.Payload)
	}
	if reads.LastOutputs {
		if err := b.loadLastOutputs(&scope.Run); err != nil {
			return scope, err
		}
	}
	return scope, nil
}

// attemptScope is scope for the templates that each attempt evaluates.
func (b *book) attemptScope(reads dag.Reads, a *model.Attempt) (dag.Scope, model.Part, error) {
	part, err := b.tx.Part(a.RunID, a.Step, a.Part)
	if err != nil {
		return dag.Scope{}, part, err
	}
	scope, err := b.scope(reads, &part)
	scope.Run.Attempt = a.Number
	return scope, part, err
}

func (b *book) result(name string) (dag.StepResult, error) {
	key := resultKey{b.run.Ref(), name}
	if result, ok := b.results.Get(key); ok {
		return result, nil
	}
	row, _, err := b.tx.Step(b.run.ID, name)
	if err != nil {
		return dag.StepResult{}, err
	}
	parts, err := b.tx.Parts(b.run.ID, name)
	if err != nil {
		return dag.StepResult{}, err
	}
	result := dag.StepResult{State: string(row.State), Fanned: b.spec.Step(name).Fans()}
	for _, part := range parts {
		result.Outputs, result.Parts = part.Outputs, append(result.Parts, part.Outputs)
	}
	b.tx.AfterCommit(func() { b.results.Add(key, result) })
	return result, nil
}

func shardFacts(part model.Part) *dag.ShardFacts {
	if part.ShardTotal == 0 {
		return nil
	}
	return &dag.ShardFacts{Index: part.ShardIndex, Total: part.ShardTotal, Param: part.ShardParam}
}

// texts evaluates a mapping of templates, which stands under a key.
func texts(key string, templates map[string]dag.Template, scope dag.Scope) (map[string]string, error) {
	values := make(map[string]string, len(templates))
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		var err error
		if values[name], err = text(key+"."+name, templates[name], scope); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func text(key string, template dag.Template, scope dag.Scope) (string, error) {
	value, err := template.Text(scope)
	if err != nil {
		return "", mistakef("%s: %w", key, err)
	}
	return value, nil
}
