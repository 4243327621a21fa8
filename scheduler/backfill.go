package scheduler

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

const (
	// rowsAtOnce is how many runs of a backfill one transaction adds or ends, so that no other waits long for it.
	rowsAtOnce = 500
	// A server that adds or cancels a backfill's runs renews its BusyUntil several times within busyTerm.
	busyTerm = 15 * time.Second
	// longestTurnWait bounds the wait for other backfills to be queued.
	longestTurnWait = 3 * busyTerm
)

// A BackfillOrder is what starting a backfill takes.
type BackfillOrder struct {
	DAG, By string
	Request protocol.BackfillRequest
	// Plan is called once no other backfill is being queued.
	Plan func() (BackfillPlan, error)
	// Started is called in the transaction that lets its runs start.
	Started func(*store.Tx, model.Backfill) error
}

// StartBackfill queues the runs of a plan, in short transactions. None can start until all are there,
// and after a failure or a crash they are cancelled. A plan with no runs leaves no backfill.
func (s *Scheduler) StartBackfill(ctx context.Context, order BackfillOrder) (started protocol.BackfillStarted, err error) {
	backfill, err := s.takeTurn(ctx, order)
	if err != nil {
		return started, err
	}
	defer s.keepBusy(ctx, backfill.ID)()
	plan, err := order.Plan()
	if started = plan.Preview(); err == nil && started.Runs() > 0 {
		if err = s.queuePlan(ctx, backfill, plan, order); err == nil {
			started.ID = backfill.ID
			return started, nil
		}
	}
	if undone := s.CancelBackfill(context.WithoutCancel(ctx), backfill.ID, whyNotQueued, nil); err == nil {
		err = undone
	}
	return started, err
}

const whyNotQueued = "its backfill was cut short before all its runs were queued"

func (s *Scheduler) takeTurn(ctx context.Context, order BackfillOrder) (model.Backfill, error) {
	backfill := model.Backfill{DAG: order.DAG, Parallel: min(max(order.Request.Parallel, 1), math.MaxInt32), InOrder: order.Request.InOrder, Queuing: true}
	for giveUp := time.After(longestTurnWait); ; {
		added, err := store.Get(ctx, s.store, func(tx *store.Tx) (bool, error) {
			backfill.BusyUntil = model.At(tx.Now.Add(busyTerm))
			return tx.AddBackfill(&backfill)
		})
		if added || err != nil {
			return backfill, err
		}
		select {
		case <-giveUp:
			return backfill, model.Refuse(model.ErrFull, "other backfills are being queued; nothing was started, so ask again")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// keepBusy renews a backfill's BusyUntil, for as long as it has one, until stop is called.
func (s *Scheduler) keepBusy(ctx context.Context, id string) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		loop.Loop{Doing: "keep a backfill", Every: busyTerm / 5, Log: s.log}.Run(ctx, func(ctx context.Context) error {
			return s.store.Update(ctx, func(tx *store.Tx) error { return tx.RenewBackfill(id, model.At(tx.Now.Add(busyTerm))) })
		})
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

func (s *Scheduler) queuePlan(ctx context.Context, backfill model.Backfill, plan BackfillPlan, order BackfillOrder) error {
	// The lock keeps a server that takes the backfill for abandoned from missing runs that are added meanwhile.
	update := func(change func(*store.Tx, model.Backfill) error) error {
		return s.store.Update(ctx, func(tx *store.Tx) error {
			stored, err := tx.LockBackfill(backfill.ID)
			if errors.Is(err, model.ErrNotFound) || err == nil && stored.CancelReason != "" {
				return model.Refuse(model.ErrConflict, "the backfill was cancelled before all its runs were queued, and none of them runs")
			} else if err != nil {
				return err
			}
			return change(tx, stored)
		})
	}
	err := update(func(tx *store.Tx, stored model.Backfill) error {
		stored.Downstream = slices.DeleteFunc(plan.DAGs(), func(name string) bool { return name == stored.DAG })
		return tx.SaveBackfill(stored)
	})
	for some := range slices.Chunk(plan.writes(backfill.ID, order.By), rowsAtOnce) {
		if err == nil {
			err = update(func(tx *store.Tx, _ model.Backfill) (err error) {
				for i := 0; i < len(some) && err == nil; i++ {
					err = some[i](tx)
				}
				return err
			})
		}
	}
	if err != nil {
		return err
	}
	return update(func(tx *store.Tx, stored model.Backfill) error {
		if err := s.letStart(tx, stored); err != nil {
			return err
		}
		return order.Started(tx, stored)
	})
}

// writes gives the rows of a plan. The runs come first, so that nothing is found complete for want of one that is still to be added.
func (p BackfillPlan) writes(backfill, by string) []func(*store.Tx) error {
	var runs, blocks []func(*store.Tx) error
	for _, d := range p.dags {
		for _, slot := range d.toRun() {
			runs = append(runs, func(tx *store.Tx) error {
				slot.run = slot.queued(d.Version, backfill, by)
				_, err := tx.AddRun(&slot.run)
				return err
			})
			for _, needed := range slot.needs {
				blocks = append(blocks, func(tx *store.Tx) error {
					return tx.AddRunNeed(model.RunNeed{RunID: slot.run.ID, Needed: needed.run.ID, DAG: d.Name, Backfill: backfill})
				})
			}
			if len(slot.needs) == 0 && len(d.DAG.After) > 0 {
				blocks = append(blocks, func(tx *store.Tx) error { return tx.AddRecheck(d.Name, slot.run.ID) })
			}
		}
	}
	return append(runs, blocks...)
}

func (s *Scheduler) letStart(tx *store.Tx, backfill model.Backfill) error {
	backfill.Queuing, backfill.BusyUntil = false, model.Time{}
	tx.AfterCommit(s.recheckable.Wake)
	if err := s.saveAndAdmit(tx, backfill); err != nil || len(backfill.Downstream) == 0 {
		return err
	}
	cancelled, err := tx.EndedOfBackfill(backfill.ID) // By hand, before it was known what needs them.
	for i := 0; i < len(cancelled) && err == nil; i++ {
		err = tx.TellNeeders(cancelled[i])
	}
	return err
}

func (s *Scheduler) saveAndAdmit(tx *store.Tx, backfill model.Backfill) error {
	err := tx.SaveBackfill(backfill)
	for _, name := range backfill.DAGs() {
		if err == nil {
			err = s.admit(tx, name)
		}
	}
	return err
}

// HoldBackfill lets the runs under way finish, and starts no other. With no holder, it releases the backfill.
func (s *Scheduler) HoldBackfill(tx *store.Tx, id, holder string) error {
	backfill, err := tx.LockBackfill(id)
	if err != nil || (holder == "") == (backfill.HeldBy == "") {
		return err
	}
	backfill.HeldBy = holder
	return s.saveAndAdmit(tx, backfill)
}
