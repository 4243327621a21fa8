package folder

import (
	"context"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/rota/rota/internal/loop"
)

const (
	// Editors and git take several steps to replace a file, so a change waits for quiet, though not for ever.
	quietFor, longestWait = 250 * time.Millisecond, 500 * time.Millisecond

	// Looking now and then finds what sends no events, such as a network share. Large folders are looked at less often.
	lookEvery, lookPerFile = time.Second, time.Millisecond
)

// Watch calls Sync whenever the folder changes, until ctx ends.
func (f *Folder) Watch(ctx context.Context) {
	changed := loop.NewWaker()
	var touched lastTouch
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		f.log.Warn("changes to the folder will take longer to be noticed", "error", err)
	} else {
		defer func() { _ = watcher.Close() }()
		go f.relay(watcher, &touched, changed)
	}
	loop.Loop{Doing: "read the folder " + f.path, Every: f.lookEvery(), Waker: changed, Log: f.log}.Run(ctx, func(ctx context.Context) error {
		touched.awaitQuiet(ctx)
		err := f.Sync(ctx)
		for _, folder := range f.folders {
			if watcher != nil {
				_ = watcher.Add(folder) // What cannot be watched is still looked at.
			}
		}
		return err
	})
}

func (f *Folder) lookEvery() time.Duration {
	return lookEvery + time.Duration(len(f.files)+len(f.folders)+f.shipped)*lookPerFile
}

// relay passes over the files that steps write beside their DAGs. In a project, any file may be shipped.
func (f *Folder) relay(watcher *fsnotify.Watcher, touched *lastTouch, changed loop.Waker) {
	for {
		select {
		case event, open := <-watcher.Events:
			if !open {
				return
			}
			extension := strings.ToLower(filepath.Ext(event.Name))
			if !f.hasProjects.Load() && extension != ".yaml" && extension != ".yml" && !event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename) {
				continue
			}
		case <-watcher.Errors: // Events were dropped.
		}
		touched.set()
		changed.Wake()
	}
}

type lastTouch struct{ at atomic.Pointer[time.Time] }

func (t *lastTouch) set() { t.at.Store(new(time.Now())) }

func (t *lastTouch) awaitQuiet(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	for at := t.at.Load(); at != nil && time.Since(*at) < quietFor && ctx.Err() == nil; at = t.at.Load() {
		time.Sleep(quietFor - time.Since(*at))
	}
}
