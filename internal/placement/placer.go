// Package placement decides which worker runs an attempt, and knows which workers are alive.
// It works on attempts and workers as the store holds them, and knows nothing of steps' expressions or of Temporal.
package placement

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// Config holds a placer's parts and settings.
type Config struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Log     *slog.Logger
	// LostAfter is how long a worker may be silent before it counts as lost, and the least term of a lease.
	LostAfter time.Duration
	// OwnQueue is set in a single server: it is the task queue of its own worker.
	OwnQueue string
	// Alone is for `rota run`, which has no other worker.
	Alone bool
}

// Placer gives attempts their places on workers and in pools, and takes them back.
type Placer struct {
	Config
	// OnStrays hears of the runs that may have an activity which no worker will answer. Set it before any other use.
	OnStrays func(runIDs ...string)

	fleetChanged loop.Waker
	lastReady    int // How many attempts placeWaiting last read.
	closing      atomic.Bool
	listening    listening
	shutdown     shutdown
}

// New returns a placer. Its background work starts with Run.
func New(config Config) *Placer {
	return &Placer{Config: config, OnStrays: func(...string) {}, fleetChanged: loop.NewWaker(), shutdown: shutdown{owed: map[workerKey]time.Time{}}}
}

// StopPlacing keeps this server from sending any more attempts to workers.
func (pl *Placer) StopPlacing() { pl.closing.Store(true) }

// Run finds workers for waiting attempts, and ends those of dead workers, until ctx ends.
func (pl *Placer) Run(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		loop.Loop{Doing: "look for dead workers", Every: watchEvery, Log: pl.Log}.Run(ctx, pl.Watchdog())
	})
	pause := func() time.Duration { return time.Duration(pl.lastReady) * time.Millisecond / 2 }
	loop.Loop{Doing: "find workers for waiting steps", Every: time.Second, Waker: pl.fleetChanged, Pause: pause, Log: pl.Log}.Run(ctx, pl.placeWaiting)
}

// Withdraw takes an attempt that has not begun out of the line for workers, and voids its task.
func (pl *Placer) Withdraw(tx *store.Tx, a *model.Attempt, until model.Time) error {
	held := *a
	a.Phase, a.Worker, a.DueAt = model.Pending, "", until
	a.Placement++
	if err := tx.SaveAttempt(*a); err != nil {
		return err
	}
	return pl.handOver(tx, held)
}

// Release ends an attempt, and gives whatever it held to the next in line.
func (pl *Placer) Release(tx *store.Tx, a *model.Attempt, outcome model.Outcome) error {
	held := *a
	a.Phase, a.State, a.Reason, a.Final, a.EndedAt = model.Over, outcome.State, outcome.Reason, outcome.Final, model.At(tx.Now)
	if err := tx.SaveAttempt(*a); err != nil {
		return err
	}
	return pl.handOver(tx, held)
}

// QueueOf is the task queue of the worker that an attempt has been given.
func (pl *Placer) QueueOf(a model.Attempt) string {
	if !pl.leased(a.Group) {
		return pl.OwnQueue
	}
	return model.Queue(a.Group, a.Worker)
}

// placeWaiting offers every ready attempt a worker.
func (pl *Placer) placeWaiting(ctx context.Context) error {
	r := pl.Store.Read(ctx)
	ready, err := r.ReadyAttempts()
	if err != nil {
		return err
	}
	pl.lastReady = len(ready)
	sortInTurns(ready)
	// In pieces, so that a long line does not keep its runs locked.
	for piece := range slices.Chunk(ready, 200) {
		if err := pl.Store.Update(ctx, func(tx *store.Tx) error { return pl.offerAll(tx, piece) }); err != nil {
			return err
		}
	}
	return nil
}

func (pl *Placer) offerAll(tx *store.Tx, attempts []model.Attempt) error {
	p := pl.NewPass(tx)
	for _, seen := range attempts {
		if unchanged, err := p.stillWaits(seen); err != nil {
			return err
		} else if unchanged {
			continue
		}
		a, err := tx.Attempt(seen.ID)
		if err == nil && a.Phase == model.Ready {
			err = p.offer(&a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
