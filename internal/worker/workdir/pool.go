// Package workdir makes the folders in which projects' steps run, and finds what they have produced there.
//
// Every attempt has copies of its own, since a link would let it write to another's. Copying thousands of files takes long,
// so a folder is used again, once its files have been found unchanged and all else is gone.
package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rota/rota/internal/manifest"
)

const (
	// DefaultCacheSize bounds the cache of contents, and also the folders that are kept between attempts.
	DefaultCacheSize = 2 << 30
	maxIdleFiles     = 200_000
	// A project's last idle folder stays. Others go after idleFor.
	idleFor = time.Minute
	// Fewer files than this are not worth laying out ahead.
	aheadFrom = 50
)

// Pool holds a worker's folders and its cache. It touches the disk only once it is used, and is safe for concurrent use.
type Pool struct {
	bases     []string
	cacheSize int64

	ctx     context.Context
	stop    context.CancelFunc
	tidying sync.WaitGroup

	mu     sync.Mutex // Guards the fields below, and adding to tidying.
	home   *home
	idle   []*Folder // The one used last comes last.
	expiry *time.Timer
}

// NewPool returns a pool below base, or by default the user's folder for caches. It removes what dead processes left there.
func NewPool(base string, cacheSize int64) *Pool {
	p := &Pool{bases: basesOf(base), cacheSize: cacheSize}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.tidying.Go(func() {
		for _, base := range p.bases {
			removeAbandoned(base)
		}
	})
	return p
}

// Close removes all that the pool has on disk.
func (p *Pool) Close() {
	p.mu.Lock()
	p.stop()
	home := p.home
	if p.home, p.idle = nil, nil; p.expiry != nil {
		p.expiry.Stop()
	}
	p.mu.Unlock()
	p.tidying.Wait()
	if home != nil {
		home.close()
	}
}

// Plan says what a folder is to hold.
type Plan struct {
	// ProjectID stands for Project.
	ProjectID string
	Project   manifest.Manifest
	// Files is Project with what earlier steps left.
	Files manifest.Manifest
	// Repeats says that more attempts are likely to come for just these files.
	Repeats bool
}

// Take returns a folder, at a path that is new, that holds the plan's files and nothing else. The caller must Release or Discard it.
func (p *Pool) Take(ctx context.Context, plan Plan, fetch Fetch) (*Folder, error) {
	f, err := p.pick(plan)
	if err != nil {
		return nil, fmt.Errorf("make the step's folder: %w", err)
	}
	<-f.ready
	if f.plan = plan; f.rename() != nil {
		f = newFolder(f.home, plan)
	}
	if err := f.sync(ctx, plan.Files, fetch); err != nil {
		p.Discard(f)
		return nil, err
	}
	f.emptyTrashLater(p)
	p.prepareAhead(f.home, plan)
	return f, nil
}

// pick prefers an idle folder that is ready to one that is being put in order, and that to a new one.
func (p *Pool) pick(plan Plan) (*Folder, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, errors.New("the worker has stopped")
	}
	if p.home == nil || !p.home.exists() { // People clean their folders of caches.
		home, err := newHome(p.bases, p.cacheSize)
		if err != nil {
			return nil, err
		}
		if old := p.home; old != nil {
			_ = old.lock.Close()
		}
		p.home, p.idle = home, nil
	}
	best := -1
	for i, f := range p.idle {
		if f.projectID == plan.ProjectID && (best < 0 || f.isReady()) {
			best = i
		}
	}
	if best < 0 {
		return newFolder(p.home, plan), nil
	}
	f := p.idle[best]
	p.idle = slices.Delete(p.idle, best, best+1)
	return f, nil
}

func (p *Pool) prepareAhead(home *home, plan Plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(plan.Project) >= aheadFrom && plan.Project.Size() <= p.cacheSize/8 &&
		!slices.ContainsFunc(p.idle, func(f *Folder) bool { return f.projectID == plan.ProjectID }) {
		p.keepLocked(newFolder(home, plan), plan.Project)
	}
}

// Release takes back a folder that nothing uses any more. What the attempt left in it is removed in the background.
func (p *Pool) Release(f *Folder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.plan.Repeats {
		p.keepLocked(f, f.plan.Files)
	} else {
		p.keepLocked(f, f.plan.Project)
	}
}

// Discard takes back a folder that something may still be writing to.
func (p *Pool) Discard(f *Folder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.removeLocked(f)
}

func (p *Pool) keepLocked(f *Folder, files manifest.Manifest) {
	if p.ctx.Err() != nil || f.home != p.home {
		p.removeLocked(f)
		return
	}
	ready := make(chan struct{})
	f.ready, f.idleSince, f.size, f.count = ready, time.Now(), files.Size(), len(files)
	f.brief = len(files) != len(f.plan.Project) || f.size != f.plan.Project.Size()
	p.idle = append(p.idle, f)
	p.tidying.Go(func() {
		_ = f.restore(p.ctx, files) // Take puts right whatever this could not.
		trash := f.takeTrash()
		close(ready)
		removeAll(trash...)
	})
	p.trimLocked()
}

// trimLocked spares the newest folder for a while whatever its size, since that is the dearest to make again.
func (p *Pool) trimLocked() {
	var size int64
	var kept []*Folder
	count, seen, again := 0, map[string]bool{}, false
	for _, f := range slices.Backward(p.idle) {
		fits := size+f.size <= p.cacheSize && count+f.count+aheadFrom <= maxIdleFiles
		lasting := fits && !f.brief && !seen[f.projectID]
		if !lasting && (time.Since(f.idleSince) >= idleFor || !fits && len(kept) > 0) {
			p.removeLocked(f)
			continue
		}
		size, count, kept = size+f.size, count+f.count+aheadFrom, append(kept, f)
		seen[f.projectID], again = seen[f.projectID] || lasting, again || !lasting
	}
	slices.Reverse(kept)
	if p.idle = kept; again && p.expiry == nil {
		p.expiry = time.AfterFunc(idleFor, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.expiry = nil
			p.trimLocked()
		})
	}
}

func (p *Pool) removeLocked(f *Folder) {
	ready := f.ready
	p.inBackgroundLocked(func() {
		<-ready
		removeAll(append(f.takeTrash(), f.Path)...)
	})
}

func (p *Pool) inBackgroundLocked(work func()) {
	if p.ctx.Err() == nil { // Otherwise Close removes everything.
		p.tidying.Go(work)
	}
}

func (f *Folder) emptyTrashLater(p *Pool) {
	if trash := f.takeTrash(); len(trash) > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.inBackgroundLocked(func() { removeAll(trash...) })
	}
}

// removeAll also removes folders that a step has made read-only. What it cannot remove goes with the home.
func removeAll(paths ...string) {
	for _, path := range paths {
		if os.RemoveAll(path) == nil {
			continue
		}
		_ = filepath.WalkDir(path, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		_ = os.RemoveAll(path)
	}
}
