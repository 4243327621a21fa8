package ledger

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// Sweep does, until ctx ends, what no workflow and no worker asks for.
func (l *Ledger) Sweep(ctx context.Context) {
	var loops sync.WaitGroup
	run := func(doing string, every time.Duration, bell loop.Bell, pass func(context.Context) error) {
		loops.Go(func() { loop.Loop{Doing: doing, Every: every, Bell: bell, Log: l.Log}.Run(ctx, pass) })
	}
	run("wake runs", time.Second, l.Store.Woken, l.deliverWakeups)
	run("find workers for waiting steps", time.Second, l.fleetChanged, l.placeWaiting)
	run("look for awaited files", time.Second, l.filesAwaited, l.findFiles)
	run("look for dead workers", watchEvery, nil, (&watchdog{Ledger: l}).pass)
	run("look for unclaimed attempts", reconcileEvery, nil, func(ctx context.Context) error { return l.Store.Update(ctx, l.suspectUnclaimed) })
	run("end stray activities", reconcileEvery, l.suspects.added, l.checkSuspects)
	r := &reconciler{Ledger: l}
	run("compare runs with Temporal", reconcileEvery, nil, r.pass)
	loops.Wait()
}

// placeWaiting offers every ready attempt a worker, and wakes the steps that waited to be split into shards.
func (l *Ledger) placeWaiting(ctx context.Context) error {
	r := l.Store.Read(ctx)
	ready, err := r.ReadyAttempts()
	if err != nil {
		return err
	}
	sortInTurns(ready)
	// In pieces, so that a long line does not hold up other writers.
	for piece := range slices.Chunk(ready, 200) {
		if err := l.Store.Update(ctx, func(tx *store.Tx) error { return l.offerAll(tx, piece) }); err != nil {
			return err
		}
	}
	unsplit, err := r.WaitingSteps()
	for _, row := range unsplit {
		err = errors.Join(err, l.Store.Update(ctx, func(tx *store.Tx) error { return l.wakeUnsplit(tx, row) }))
	}
	return err
}

func (l *Ledger) offerAll(tx *store.Tx, attempts []model.Attempt) error {
	p := l.newPlacer(tx)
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

func (l *Ledger) wakeUnsplit(tx *store.Tx, row model.Step) error {
	b, step, err := l.openStep(tx, row.RunID, row.Name)
	if err != nil {
		return err
	}
	if _, wait, err := b.shardWorkers(step); err != nil || wait == row.Reason {
		return err
	}
	return tx.Wake(b.run.Ref(), row.Name, model.Whole, model.WaitPlace)
}
