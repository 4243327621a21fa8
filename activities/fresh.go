package activities

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rota/rota/internal/model"
)

// CheckFresh returns an error for a file that may be an earlier run's: the step could not run where all the steps
// before it did, the path is relative, and the file is older than the run. The step's `old_files: allow` turns this off.
// A file that is missing is left for its reader to report.
func (s *Step) CheckFresh(path string) error {
	if s.move == nil || filepath.IsAbs(path) {
		return nil
	}
	if info, err := os.Stat(s.Path(path)); err == nil && olderThan(info.ModTime(), s.move.RunBegan) {
		return fmt.Errorf("%s on worker %s was last changed at %s, before this run began, and steps before this one ran on %s, "+
			"so it may be an earlier run's file; run them again with `rota retry --from`, or if it is the right file, give the step old_files: allow",
			path, s.Worker, model.Stamp(info.ModTime().UTC()), strings.Join(s.move.From, ", "))
	}
	return nil
}

func olderThan(changed, began time.Time) bool {
	if changed.Nanosecond() == 0 { // Some file systems keep only seconds.
		began = began.Truncate(time.Second)
	}
	return changed.Before(began)
}
