package backup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// A stage is the hidden folder in which a backup or a restore works. Its process holds a lock on it,
// so one that is not locked was left by a process that was killed.
const (
	backupStage, restoreStage = ".rota-backup-", ".restoring-"
	lockFile                  = "lock"
)

// newStage first removes the abandoned stages in the folder.
func newStage(folder, prefix string) (path string, remove func(), err error) {
	RemoveAbandoned(folder)
	if path, err = os.MkdirTemp(folder, prefix); err != nil {
		return "", nil, err
	}
	lock, err := lockStage(path)
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(path))
	}
	return path, func() { _, _ = os.RemoveAll(path), lock.Close() }, nil
}

// RemoveAbandoned deletes what killed backups and restores have left in a folder, as far as it may.
func RemoveAbandoned(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), backupStage) && !strings.HasPrefix(entry.Name(), restoreStage) {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		contents, _ := os.ReadDir(path)
		if !slices.ContainsFunc(contents, func(e os.DirEntry) bool { return e.Name() != lockFile }) {
			continue // It holds nothing yet, and its process may be about to lock it.
		}
		if lock, err := lockStage(path); err == nil {
			_, _ = os.RemoveAll(path), lock.Close()
		}
	}
}

// lockStage fails if another process holds the stage.
func lockStage(path string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(path, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR)) // NFS locks only what is open for writing.
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("%s is in use", path))
	}
	return lock, nil
}
