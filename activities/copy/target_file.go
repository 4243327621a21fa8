package copystep

import (
	"context"
	"io"

	"github.com/rota/rota/activities/internal/stepfiles"
)

// writeFile replaces a file whole or not at all, and returns its whole name.
func (s *source) writeFile(ctx context.Context, to place, fill func(io.Writer) error) (string, error) {
	return stepfiles.Write(ctx, s.step, to.File, to.Connection, fill)
}
