package runs

import (
	"encoding/json"
	"fmt"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// A runScope is what expressions read, with the true values, and which of those are sealed.
// Evaluate with its methods, which keep what is sealed so.
type runScope struct {
	dag.Scope
	anySealed bool

	rt *runTx
	// subject tells the scope from all others of its generation in which the same key stands for another value.
	subject string

	// Each of these is nil unless something in it is sealed.
	params, secrets, lastOutputs model.Values
	sealedParts                  map[string]map[int]model.Values // The outputs, by step and part.

	item model.Value
	// computed lists the sealed results of the expressions that have been evaluated.
	computed []model.Value
}

// scope loads what expressions read, but for secrets. The part may be nil.
func (rt *runTx) scope(subject string, reads dag.Reads, part *model.Part) (*runScope, error) {
	run := rt.run
	scope := &runScope{rt: rt, subject: subject, Scope: dag.Scope{
		Spec: rt.spec, Params: run.Params, Steps: map[string]dag.StepResult{},
		Run: dag.RunFacts{
			ID: run.ID, DAG: run.DAG, Date: run.Date, Attempt: 1,
			ScheduledAt: run.ScheduledAt.Time, IntervalStart: run.IntervalStart.Time, IntervalEnd: run.IntervalEnd.Time,
		},
	}}
	if len(run.SealedParams) > 0 {
		params, err := opened(rt.Vault.Params(run))
		if err != nil {
			return nil, err
		}
		scope.Params, scope.params = params.Plain().Params(), scope.ifSealed(params)
	}
	if part != nil {
		item, err := rt.itemOf(*part)
		if err != nil {
			return nil, err
		}
		scope.Item, scope.item, scope.Shard = item.JSON, item, shardFacts(*part)
		scope.anySealed = scope.anySealed || item.Sealed()
	}
	for _, name := range reads.Steps {
		result, err := rt.result(name, reads.Outputs[name])
		if err != nil {
			return nil, err
		}
		scope.addStep(name, result)
	}
	if run.EventID != 0 && reads.Event {
		event, err := rt.tx.Event(run.EventID)
		if err != nil {
			return nil, err
		}
		scope.Event = json.RawMessage(event.Payload)
	}
	if reads.LastOutputs {
		if err := rt.loadLastOutputs(scope); err != nil {
			return nil, err
		}
	}
	return scope, nil
}

func (s *runScope) ifSealed(values model.Values) model.Values {
	if len(values.Secrets()) == 0 {
		return nil
	}
	s.anySealed = true
	return values
}

func (s *runScope) addStep(name string, result stepResult) {
	if s.Steps[name] = result.StepResult; len(result.sealedParts) == 0 {
		return
	}
	if s.sealedParts == nil {
		s.sealedParts = map[string]map[int]model.Values{}
	}
	s.sealedParts[name], s.anySealed = result.sealedParts, true
}

// opened makes a StepError of what the vault cannot open, since asking again would not mend it.
func opened[T any](value T, err error) (T, error) {
	if err != nil {
		err = model.StepError{Err: err}
	}
	return value, err
}

func (rt *runTx) itemOf(part model.Part) (model.Value, error) {
	return opened(rt.Vault.OpenValue(json.RawMessage(part.Item), part.SealedItem))
}

func (rt *runTx) outputsOf(run model.Run) (model.Values, error) {
	return opened(rt.Vault.OpenValues(run.Outputs, run.SealedOutputs))
}

// attemptScope is scope for the templates that each attempt evaluates.
func (rt *runTx) attemptScope(reads dag.Reads, a *model.Attempt) (*runScope, model.Part, error) {
	part, err := rt.tx.Part(a.RunID, a.Step, a.Part)
	if err != nil {
		return nil, part, err
	}
	scope, err := rt.scope(fmt.Sprint("attempt ", a.Step, " ", a.Part, " ", a.Number), reads, &part)
	if err == nil {
		scope.Run.Attempt = a.Number
	}
	return scope, part, err
}

func shardFacts(part model.Part) *dag.ShardFacts {
	if part.ShardTotal == 0 {
		return nil
	}
	return &dag.ShardFacts{Index: part.ShardIndex, Total: part.ShardTotal, Param: part.ShardParam}
}
