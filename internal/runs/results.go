package runs

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const (
	// maxOutputsRead is the most bytes of one step's outputs that the expressions of another may read.
	maxOutputsRead = 256 << 20
	// Results are cached up to resultsBytes, until nothing has read them for resultsIdle.
	resultsBytes = 256 << 20
	resultsIdle  = 10 * time.Second
)

// Within a generation, a step that has ended does not change.
type resultKey struct {
	model.RunRef
	step, outputs string
}

type stepResult struct {
	dag.StepResult
	sealedParts map[int]model.Values
	footprint   int
}

// result loads a step's state, and the outputs that are named as in dag.Reads.
func (rt *runTx) result(step string, names []string) (result stepResult, err error) {
	key, fanned := resultKey{rt.run.Ref(), step, fmt.Sprintf("%q", names)}, rt.spec.Step(step).Fans()
	if result, ok := rt.results.Get(key); ok {
		return result, nil
	}
	row, _, err := rt.tx.Step(rt.run.ID, step)
	switch {
	case err != nil || len(names) == 0:
	case fanned:
		result, err = rt.loadBeside(key, names)
	default: // It keeps all its outputs, for errors to suggest from.
		result, err = rt.loadOutputs(rt.tx.Reader, key, []string{""})
		if parts := result.Parts; parts != nil && len(parts.Outputs) > 0 {
			result.Outputs = parts.Outputs[0]
		}
		result.Parts = nil
	}
	if result.State = string(row.State); err == nil {
		rt.tx.AfterCommit(func() { rt.results.Add(key, result, result.footprint) })
	}
	return result, err
}

// loadBeside reads outside the transaction, which it could hold up for seconds. It misses nothing there:
// the workflow hears of each part's end from a commit, and only then goes on.
func (rt *runTx) loadBeside(key resultKey, names []string) (stepResult, error) {
	loading := evaluationKey{key.RunRef, key.outputs, "steps." + key.step + ".outputs"}
	e, err := rt.evaluate(loading, func(e *evaluation) {
		e.loaded, e.err = rt.loadOutputs(rt.Store.Read(context.Background()), key, names)
	})
	if err != nil {
		return stepResult{}, err
	}
	if e.err != nil { // The store may do better next time.
		rt.kept.drop(evaluations{loading: e})
	}
	return e.loaded, e.err
}

func (s *Service) loadOutputs(r *store.Reader, key resultKey, names []string) (stepResult, error) {
	result, read := stepResult{sealedParts: map[int]model.Values{}}, 0
	var parts []dag.Outputs
	err := r.EachOutputs(key.Run, key.step, func(part model.Part) error {
		values, err := opened(s.Vault.OpenValues(part.Outputs, part.SealedOutputs))
		maps.DeleteFunc(values, func(name string, _ model.Value) bool { return names[0] != "" && !slices.Contains(names, name) })
		if len(values.Secrets()) > 0 {
			result.sealedParts[len(parts)] = values
		}
		outputs := values.Plain()
		parts, result.footprint = append(parts, outputs), result.footprint+dag.Footprint(outputs)
		if read += rawSize(outputs); read > maxOutputsRead {
			return model.StepErrorf("the outputs that it reads of step %s come to over %d MiB; read only those that it needs, as in steps.%[1]s.outputs.NAME, "+
				"or write the data to a file or a table and output where it is", key.step, maxOutputsRead>>20)
		}
		return err
	})
	if err != nil {
		return stepResult{}, err
	}
	result.Parts = dag.NewParts(parts)
	return result, nil
}

func rawSize(outputs map[string]json.RawMessage) (size int) {
	for _, raw := range outputs {
		size += len(raw)
	}
	return size
}

func (s *Service) dropIdleResults(context.Context) error {
	s.results.DropIdle()
	return nil
}
