package storage

import (
	"context"
	"log/slog"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/store"
)

const collectAtOnce = 512

// RunCollector deletes content that has fallen out of use, until ctx ends.
func (s *Storage) RunCollector(ctx context.Context, log *slog.Logger) {
	if s.backend != nil {
		loop.Loop{Doing: "delete unused files", Every: 5 * time.Second, Log: log}.Run(ctx, s.Collect)
	}
}

// Collect is one pass of that. Any number of servers may make one at once.
func (s *Storage) Collect(ctx context.Context) error {
	for {
		objects, err := s.store.Read(ctx).ContentsToCheck(collectAtOnce)
		if err == nil && len(objects) > 0 {
			err = s.store.Update(ctx, func(tx *store.Tx) error { return tx.DiscardContents(objects) })
		}
		if err != nil {
			return err
		}
		if len(objects) < collectAtOnce {
			break
		}
	}
	for {
		if deleted, err := s.deleteSome(ctx); deleted < collectAtOnce || err != nil {
			return err
		}
	}
}

func (s *Storage) deleteSome(ctx context.Context) (int, error) {
	objects, err := s.store.Read(ctx).DiscardedContents(collectAtOnce)
	if len(objects) == 0 || err != nil {
		return 0, err
	}
	if f, ok := s.backend.(folder); ok {
		lock := lockOf(f.dir)
		if locked, err := lock.TryLock(); !locked {
			return 0, err
		}
		defer func() { _ = lock.Close() }()
	}
	var deleting errgroup.Group
	deleting.SetLimit(smallAtOnce)
	for _, object := range objects {
		deleting.Go(func() error { return s.backend.delete(ctx, object) })
	}
	if err := deleting.Wait(); err != nil {
		return 0, err
	}
	return len(objects), s.store.Update(ctx, func(tx *store.Tx) error { return tx.ForgetContents(objects) })
}

func lockOf(dir string) *flock.Flock { return flock.New(dir + ".lock") }

// Freeze keeps any process from deleting objects in a folder, so that a backup finds all that its copy of the store names.
func Freeze(dir string) (thaw func(), err error) {
	lock := lockOf(dir)
	return func() { _ = lock.Close() }, lock.RLock()
}
