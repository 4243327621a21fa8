package runs

import (
	"errors"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/runs/lastoutputs"
)

// loadLastOutputs leaves a refusal to the expression that reads them, so a step that is skipped does not fail.
func (rt *runTx) loadLastOutputs(scope *runScope) error {
	outputs, err := lastoutputs.Find(rt.tx, rt.Catalog, rt.Vault, rt.run)
	if errors.Is(err, model.ErrConflict) || errors.Is(err, model.ErrInvalid) {
		scope.Run.LastOutputsErr, err = err, nil
	}
	scope.Run.LastOutputs, scope.lastOutputs = outputs.Plain(), scope.ifSealed(outputs)
	return err
}
