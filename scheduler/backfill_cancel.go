package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// CancelBackfill cancels every run of a backfill that has not ended. Its first transaction, in which it calls also unless that is nil,
// settles the matter: no run is admitted from then on, and if this server dies another ends the rest.
func (s *Scheduler) CancelBackfill(ctx context.Context, id, reason string, also func(*store.Tx) error) error {
	backfill, err := store.Get(ctx, s.store, func(tx *store.Tx) (model.Backfill, error) {
		backfill, err := tx.LockBackfill(id)
		if err == nil && also != nil {
			err = also(tx)
		}
		if err != nil {
			return backfill, err
		}
		return beginCancel(tx, backfill, reason)
	})
	if err != nil {
		return err
	}
	return s.finishCancel(context.WithoutCancel(ctx), backfill)
}

func beginCancel(tx *store.Tx, backfill model.Backfill, reason string) (model.Backfill, error) {
	backfill.CancelReason, backfill.HeldBy, backfill.BusyUntil = reason, "", model.At(tx.Now.Add(busyTerm))
	for _, name := range backfill.DAGs() {
		tx.LockDAG(name) // No admission is under way once this has committed.
	}
	return backfill, tx.SaveBackfill(backfill)
}

func (s *Scheduler) finishCancel(ctx context.Context, backfill model.Backfill) (err error) {
	defer s.keepBusy(ctx, backfill.ID)()
	repeat := func(some func(*store.Tx) (more bool, err error)) {
		for more := true; more && err == nil; {
			more, err = store.Get(ctx, s.store, some)
		}
	}
	if len(backfill.Downstream) > 0 {
		repeat(func(tx *store.Tx) (bool, error) { return tx.DeleteRunNeeds(backfill.ID, 10*rowsAtOnce) })
	}
	for _, name := range backfill.DAGs() {
		if err == nil {
			err = s.cancelAdmitted(ctx, backfill, name)
		}
	}
	for _, name := range slices.Backward(backfill.DAGs()) {
		repeat(func(tx *store.Tx) (bool, error) {
			ended, err := tx.EndLine(name, backfill.ID, 0, rowsAtOnce, model.Outcome{State: model.Cancelled, Reason: backfill.CancelReason})
			if err != nil {
				return false, err
			}
			return len(ended) == rowsAtOnce, s.noteEndsInLine(tx, ended, false)
		})
	}
	if err != nil {
		return err
	}
	return s.store.Update(ctx, func(tx *store.Tx) error {
		backfill, err := tx.LockBackfill(backfill.ID)
		if errors.Is(err, model.ErrNotFound) { // Another server has been quicker.
			return nil
		} else if err != nil {
			return err
		}
		backfill.Queuing, backfill.BusyUntil = false, model.Time{} // Its runs can still be retried.
		return errors.Join(s.saveAndAdmit(tx, backfill), tx.DeleteBackfillIfEmpty(backfill.ID))
	})
}

// cancelAdmitted takes a transaction for each run, whose lock must come before its DAG's.
func (s *Scheduler) cancelAdmitted(ctx context.Context, backfill model.Backfill, name string) error {
	admitted, err := s.store.Read(ctx).AdmittedRuns(name)
	for _, run := range admitted {
		if run.Backfill == backfill.ID && err == nil {
			err = s.store.Update(ctx, func(tx *store.Tx) error { return s.Cancel(tx, run.ID, backfill.CancelReason) })
		}
	}
	return err
}

// cancelAbandoned ends the backfills that a server died in queuing or cancelling.
func (s *Scheduler) cancelAbandoned(ctx context.Context) error {
	abandoned, err := s.store.Read(ctx).AbandonedBackfills()
	for _, seen := range abandoned {
		backfill, failure := store.Get(ctx, s.store, func(tx *store.Tx) (model.Backfill, error) {
			backfill, err := tx.LockBackfill(seen.ID)
			if err != nil || !backfill.BusyUntil.Equal(seen.BusyUntil.Time) {
				return model.Backfill{}, err
			}
			return beginCancel(tx, backfill, cmp.Or(backfill.CancelReason, whyNotQueued))
		})
		if failure == nil && backfill.ID != "" {
			s.log.Warn("a backfill was left half queued or half cancelled, so its runs are cancelled", "backfill", backfill.ID, "dag", backfill.DAG)
			failure = s.finishCancel(ctx, backfill)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// backfillRunEnded tells the runs that need one of its end and, in order, skips those after one that did not succeed.
func (s *Scheduler) backfillRunEnded(tx *store.Tx, run model.Run) error {
	backfill, err := tx.Backfill(run.Backfill)
	if err != nil {
		return err
	}
	if len(backfill.Downstream) > 0 {
		tx.AfterCommit(s.recheckable.Wake)
		err = tx.TellNeeders(run)
	}
	if cancelling := !backfill.BusyUntil.IsZero() && backfill.CancelReason != ""; err != nil || cancelling || !backfill.InOrder || run.State == model.Succeeded {
		return err
	}
	reason := fmt.Sprintf("the backfill is in order, and the run for %s did not succeed", model.Stamp(run.ScheduledAt.Time))
	ended, err := tx.EndLine(run.DAG, backfill.ID, run.Seq, math.MaxInt32, model.Outcome{State: model.Skipped, Reason: reason})
	if err != nil {
		return err
	}
	return s.noteEndsInLine(tx, ended, len(backfill.Downstream) > 0)
}

// noteEndsInLine sets off, with no query for each, whatever waited for runs of one DAG that were never admitted.
func (s *Scheduler) noteEndsInLine(tx *store.Tx, ended []model.Run, needed bool) error {
	if len(ended) == 0 {
		return nil
	}
	span := ended[0]
	for _, run := range ended {
		countEnd(tx, run)
		if span.Date = max(span.Date, run.Date); run.IntervalStart.Before(span.IntervalStart.Time) {
			span.IntervalStart = run.IntervalStart
		}
		if needed {
			if err := tx.TellNeeders(run); err != nil {
				return err
			}
		}
	}
	tx.AfterCommit(s.recheckable.Wake)
	return errors.Join(announce(tx, span), tx.RecheckFollowers(span.DAG, ""), tx.AddRecheck(span.DAG, ""))
}
