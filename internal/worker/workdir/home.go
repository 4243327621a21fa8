package workdir

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/gofrs/flock"
)

const homePrefix, lockSuffix = "rota-steps-", ".lock"

// A home is the folder of one process, which holds a lock beside it for as long as it lives.
type home struct {
	path  string
	lock  *flock.Flock
	cache *cache
	names atomic.Int64
}

// basesOf puts the temporary folder last, since it may be in memory, or forbid programs.
func basesOf(given string) []string {
	if given != "" {
		return []string{given}
	}
	if caches, err := os.UserCacheDir(); err == nil {
		return []string{filepath.Join(caches, "rota"), os.TempDir()}
	}
	return []string{os.TempDir()}
}

func newHome(bases []string, cacheSize int64) (h *home, err error) {
	for _, base := range bases {
		if h, err = homeIn(base); err == nil {
			h.cache = newCache(h, cacheSize)
			break
		}
	}
	return h, err
}

func homeIn(base string) (*home, error) {
	base, err := filepath.Abs(base)
	if err == nil {
		err = os.MkdirAll(base, 0o700)
	}
	if err != nil {
		return nil, err
	}
	h := &home{path: filepath.Join(base, homePrefix+strings.ToLower(rand.Text()[:10]))}
	h.lock = flock.New(h.path + lockSuffix)
	if err := h.lock.Lock(); err != nil { // Before the folder is there for another process to find.
		return nil, err
	}
	if err := os.Mkdir(h.path, 0o700); err != nil {
		return nil, errors.Join(err, h.lock.Close())
	}
	return h, nil
}

func (h *home) exists() bool {
	_, noFolder := os.Stat(h.path)
	_, noLock := os.Stat(h.lock.Path())
	return noFolder == nil && noLock == nil
}

// newPath gives a path in the home that has never been used.
func (h *home) newPath(kind string) string {
	return filepath.Join(h.path, kind+"-"+strconv.FormatInt(h.names.Add(1), 10))
}

func (h *home) close() {
	removeAll(h.path, h.lock.Path())
	_ = h.lock.Close()
}

// removeAbandoned removes this user's homes whose locks nobody holds.
func removeAbandoned(base string) {
	entries, _ := os.ReadDir(base) // There may be none yet.
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), homePrefix) {
			continue
		}
		h := &home{path: filepath.Join(base, entry.Name())}
		if found, err := stampOf(h.path); err != nil || int(found.owner) != os.Geteuid() {
			continue
		}
		h.lock = flock.New(h.path + lockSuffix)
		if locked, _ := h.lock.TryLock(); locked {
			h.close()
		}
	}
}
