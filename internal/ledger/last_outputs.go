package ledger

import (
	"errors"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/lastoutputs"
	"github.com/rota/rota/internal/model"
)

// loadLastOutputs leaves a refusal to the expression that reads them, so a step that is skipped does not fail.
func (b *book) loadLastOutputs(facts *dag.RunFacts) (err error) {
	if facts.LastOutputs, err = lastoutputs.Find(b.tx, b.Catalog, b.run); errors.Is(err, model.ErrConflict) {
		facts.LastOutputsErr, err = err, nil
	}
	return err
}
