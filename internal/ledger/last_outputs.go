package ledger

import (
	"errors"

	"github.com/rota/rota/internal/lastoutputs"
	"github.com/rota/rota/internal/model"
)

// loadLastOutputs leaves a refusal to the expression that reads them, so a step that is skipped does not fail.
func (b *book) loadLastOutputs(scope *runScope) error {
	outputs, err := lastoutputs.Find(b.tx, b.Catalog, b.Vault, b.run)
	if errors.Is(err, model.ErrConflict) || errors.Is(err, model.ErrInvalid) {
		scope.Run.LastOutputsErr, err = err, nil
	}
	scope.Run.LastOutputs, scope.lastOutputs = outputs.Plain(), scope.ifSealed(outputs)
	return err
}
