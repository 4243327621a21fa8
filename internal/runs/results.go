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
}

// result loads a step's state, and the outputs that are named as in dag.Reads.
func (rt *runTx) result(step string, names []string) (stepResult, error) {
	key := resultKey{rt.run.Ref(), step, fmt.Sprintf("%q", names)}
	if result, ok := rt.results.Get(key); ok {
		return result, nil
	}
	row, _, err := rt.tx.Step(rt.run.ID, step)
	if err != nil {
		return stepResult{}, err
	}
	result, size := stepResult{StepResult: dag.StepResult{State: string(row.State)}}, 0
	if len(names) > 0 {
		if size, err = rt.loadOutputs(&result, step, names); err != nil {
			return stepResult{}, err
		}
	}
	rt.tx.AfterCommit(func() { rt.results.Add(key, result, size) })
	return result, nil
}

// loadOutputs returns about how much memory they take. A step with one part keeps all its outputs, for errors to suggest from.
func (rt *runTx) loadOutputs(result *stepResult, step string, names []string) (footprint int, err error) {
	fanned, read := rt.spec.Step(step).Fans(), 0
	unread := func(name string) bool { return fanned && names[0] != "" && !slices.Contains(names, name) }
	var parts []dag.Outputs
	result.sealedParts = map[int]model.Values{}
	err = rt.tx.EachOutputs(rt.run.ID, step, func(part model.Part) error {
		values, err := opened(rt.Vault.OpenValues(part.Outputs, part.SealedOutputs))
		maps.DeleteFunc(values, func(name string, _ model.Value) bool { return unread(name) })
		if len(values.Secrets()) > 0 {
			result.sealedParts[len(parts)] = values
		}
		outputs := values.Plain()
		parts, footprint = append(parts, outputs), footprint+dag.Footprint(outputs)
		if read += rawSize(outputs); read > maxOutputsRead {
			return model.StepErrorf("the outputs that it reads of step %s come to over %d MiB; read only those that it needs, as in steps.%[1]s.outputs.NAME, "+
				"or write the data to a file or a table and output where it is", step, maxOutputsRead>>20)
		}
		return err
	})
	if fanned {
		result.Parts = dag.NewParts(parts)
	} else if len(parts) > 0 {
		result.Outputs = parts[0]
	}
	return footprint, err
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
