// Package scheduler decides when runs come to be, and when each may start.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// Scheduler creates, admits and ends runs. Its clock is the store's.
type Scheduler struct {
	store   *store.Store
	catalog *catalog.Catalog
	log     *slog.Logger

	// These ring when a run is ready to be started, or cancelled, in Temporal.
	startable, cancellable loop.Waker

	share atomic.Pointer[share] // Nil for a server that is alone.

	foundFull sync.Map // When, by the DAG's name.

	// Only Tick uses these.
	ring                     ring
	lastTick, lastClockCheck time.Time
}

// New returns a scheduler that does nothing until Run or Tick is called.
func New(s *store.Store, c *catalog.Catalog, log *slog.Logger) *Scheduler {
	return &Scheduler{store: s, catalog: c, log: log, startable: loop.NewWaker(), cancellable: loop.NewWaker()}
}

// Run ticks at the start of each second until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	newSecond := loop.NewWaker()
	var ticking sync.WaitGroup
	defer ticking.Wait()
	ticking.Go(func() {
		loop.Loop{Doing: "fire schedules", Every: time.Minute, Waker: newSecond, Log: s.log}.Run(ctx, s.Tick)
	})
	ticking.Go(func() {
		loop.Loop{Doing: "give up on vanished files", Every: time.Second, Log: s.log}.Run(ctx, s.giveUpOverdue)
	})
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second - time.Duration(s.store.Now().Nanosecond())):
			newSecond.Wake()
		}
	}
}

// Tick fires what is due, and fills the ring for the next seconds. Calls must not overlap.
func (s *Scheduler) Tick(ctx context.Context) error {
	fromClock := s.noticeClockSetBack(ctx) // One DAG's fault must not stop the others.
	fromRing := s.fireRing(ctx)

	r := s.store.Read(ctx)
	cursors, err := r.CursorsDueBy(r.Now.Add(lookAhead))
	for _, cursor := range cursors {
		if s.owns(cursor.DAG, cursor.Next.Time, r.Now) {
			s.ring.add(triggerRef{cursor.DAG, cursor.TriggerKey}, cursor.Next.Time)
		}
	}
	// The look-ahead also finds what is overdue.
	return errors.Join(fromClock, fromRing, err, s.fireRing(ctx))
}

func (s *Scheduler) fireRing(ctx context.Context) error {
	// Side by side, so that they share commits.
	var firing errgroup.Group
	firing.SetLimit(64)
	for trigger := range s.ring.take(s.store.Now()) {
		firing.Go(func() error {
			if err := s.store.Update(ctx, func(tx *store.Tx) error { return s.fire(tx, trigger) }); err != nil {
				return fmt.Errorf("%s: %w", trigger.dag, err)
			}
			return nil
		})
	}
	return firing.Wait()
}
