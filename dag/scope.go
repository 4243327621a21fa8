package dag

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/rota/rota/dag/internal/expression"
)

// Outputs are the named values that a step or a run gave.
type Outputs = map[string]json.RawMessage

// Scope holds all that an expression can see. Steps, Secrets and Run.LastOutputs need hold only
// what Reads names.
type Scope struct {
	Run     RunFacts
	Spec    *Spec // Gives parameters their types, and vars their values.
	Params  map[string]string
	Steps   map[string]StepResult
	Item    json.RawMessage
	Shard   *ShardFacts
	Event   json.RawMessage // The payload. With none, expressions see an empty map.
	Secrets map[string]string
	Workers []string // For a custom shard strategy.

	Success, Failure bool // What success() and failure() give.

	// Evaluate, if set, gives the value of each expression in a template.
	Evaluate func(Expression) (json.RawMessage, error)
}

// RunFacts is what expressions see under run.
type RunFacts struct {
	ID, DAG, Date string

	ScheduledAt, IntervalStart, IntervalEnd time.Time // Shown as RFC 3339, in the zone that they have.

	Attempt     int
	LastOutputs Outputs // The declared outputs of the DAG's last successful run with these parameters.
	// LastOutputsErr, if set, fails an expression that reads LastOutputs.
	LastOutputsErr error
}

// ShardFacts is what expressions see under shard.
type ShardFacts struct {
	Index, Total int
	Param        string
}

// root gives the value of a path's first name, decoding little more than the path reaches.
func (s Scope) root(path expression.Path) (any, error) {
	switch path.Root {
	case "success()":
		return s.Success, nil
	case "failure()":
		return s.Failure, nil
	case "always()":
		return true, nil
	case "run":
		return s.Run.value(path)
	case "params":
		return s.params(path.Key(0))
	case "steps":
		return s.step(path)
	case "secrets":
		return values(s.Secrets), nil
	case "vars":
		if s.Spec != nil {
			return s.Spec.vars.value(path)
		}
	case "event":
		return s.event()
	case "workers":
		workers := make([]any, len(s.Workers))
		for i, name := range s.Workers {
			workers[i] = name
		}
		return workers, nil
	case "item":
		if len(s.Item) > 0 {
			return decodeShared(s.Item)
		}
	case "shard":
		if s.Shard != nil {
			return s.Shard.value(), nil
		}
	}
	return nil, fmt.Errorf("%s has no value here", path.Root)
}

func (s Scope) event() (any, error) {
	if len(s.Event) == 0 || string(s.Event) == "null" {
		return map[string]any{}, nil
	}
	return decodeShared(s.Event)
}

func (s Scope) params(wanted string) (any, error) {
	params := map[string]any{}
	for name, text := range only(s.Params, wanted) {
		paramType := ParamString
		if s.Spec != nil {
			paramType = s.Spec.Params[name].Type
		}
		var err error
		if params[name], err = paramType.parse(text); err != nil {
			return nil, fmt.Errorf("parameter %q %w", name, err)
		}
	}
	return params, nil
}

func (s Scope) step(path expression.Path) (any, error) {
	name := path.Key(0)
	result, ok := s.Steps[name]
	if !ok {
		return map[string]any{}, nil
	}
	step := map[string]any{"state": result.State}
	if path.Key(1) != "state" {
		var err error
		if step["outputs"], err = result.outputs(path.Key(2)); err != nil {
			return nil, err
		}
	}
	return map[string]any{name: step}, nil
}

func (f RunFacts) value(path expression.Path) (map[string]any, error) {
	facts := map[string]any{
		"id":             f.ID,
		"dag":            f.DAG,
		"date":           f.Date,
		"scheduled_at":   f.ScheduledAt.Format(time.RFC3339),
		"interval_start": f.IntervalStart.Format(time.RFC3339),
		"interval_end":   f.IntervalEnd.Format(time.RFC3339),
		"attempt":        number(f.Attempt),
	}
	var err error
	if len(path.Keys) == 0 || path.Key(0) == "last_outputs" {
		if f.LastOutputsErr != nil {
			return nil, f.LastOutputsErr
		}
		facts["last_outputs"], err = decodeOutputs(f.LastOutputs, path.Key(1), decodeShared)
	}
	return facts, err
}

func (f ShardFacts) value() map[string]any {
	return map[string]any{"index": number(f.Index), "total": number(f.Total), "param": f.Param}
}

func decodeOutputs(outputs Outputs, wanted string, decode func([]byte) (any, error)) (map[string]any, error) {
	decoded := map[string]any{}
	for name, raw := range only(outputs, wanted) {
		var err error
		if decoded[name], err = decode(raw); err != nil {
			return nil, fmt.Errorf("output %q is %w", name, err)
		}
	}
	return decoded, nil
}

// only narrows a map to one key. Without that key all is kept, for the error to suggest from.
func only[V any](all map[string]V, key string) map[string]V {
	if value, ok := all[key]; ok && key != "" {
		return map[string]V{key: value}
	}
	return all
}

func values(texts map[string]string) map[string]any {
	converted := make(map[string]any, len(texts))
	for name, text := range texts {
		converted[name] = text
	}
	return converted
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }
