package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rota/rota/internal/model"
)

// awaitFolder keeps a script from failing because the watched folder that it starts in is away for a moment.
func awaitFolder(ctx context.Context, job model.Job, log io.Writer) {
	away := func() bool {
		_, err := os.Stat(job.Folder)
		return errors.Is(err, fs.ErrNotExist)
	}
	if !job.Watched || job.Handler != model.ScriptHandler || filepath.IsAbs(job.Dir) || !away() {
		return
	}
	_, _ = fmt.Fprintf(log, "rota: the folder %s has vanished; waiting up to %s for it to return\n", job.Folder, model.LongestAbsence)
	ctx, cancel := context.WithTimeout(ctx, model.LongestAbsence)
	defer cancel()
	for ctx.Err() == nil && away() {
		time.Sleep(250 * time.Millisecond)
	}
}
