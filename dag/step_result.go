package dag

import (
	"sync"

	"github.com/rota/rota/dag/internal/expression"
)

// StepResult is what expressions see under steps.NAME.
type StepResult struct {
	State   string
	Outputs Outputs
	// Parts is set for a step that has shards or items, whose outputs are the list of theirs.
	Parts *Parts
}

// Parts holds the outputs of a step's shards or items, and decodes them once however often they are read.
type Parts struct {
	Outputs []Outputs
	decoded func() (any, error)
}

// NewParts takes outputs that will not change.
func NewParts(outputs []Outputs) *Parts {
	return &Parts{outputs, sync.OnceValues(func() (any, error) {
		parts := make([]any, len(outputs))
		for i, part := range outputs {
			var err error
			if parts[i], err = decodeOutputs(part, "", expression.Decode); err != nil {
				return nil, err
			}
		}
		return parts, nil
	})}
}

// Footprint estimates the bytes of memory that a part's outputs take, with their decoded form.
func Footprint(outputs Outputs) int {
	const twoMaps = 700
	size := twoMaps
	for name, raw := range outputs {
		size += len(name) + len(raw) + expression.DecodedSize(raw)
	}
	return size
}

func (r StepResult) outputs(wanted string) (any, error) {
	if r.Parts != nil {
		return r.Parts.decoded()
	}
	return decodeOutputs(r.Outputs, wanted, decodeShared)
}

func decodeShared(raw []byte) (any, error) { return expression.DecodeShared(string(raw)) }
