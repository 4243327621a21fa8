// Package retention deletes old runs and their logs, a little at a time.
package retention

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/runs/lastoutputs"
	"github.com/rota/rota/internal/secrets/vault"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
	"github.com/rota/rota/scheduler"
)

// Default is how long a run is kept after it has ended.
const Default = 30 * 24 * time.Hour

const (
	// The pause between passes grows with the number of DAGs, which keeps their share of a core flat.
	pause, pausePerDAG = 5 * time.Second, 20 * time.Millisecond
	// One transaction deletes no more than these.
	runsAtOnce, entriesAtOnce = 50, 200

	// The clock that retention goes by is stored, and gains on the real one no faster than this.
	// So a real clock that leaps a year ahead, and is put right, does not take all history with it.
	catchUpRate  = 24
	clockSetting = "retention clock"
)

// Sweeper deletes what has expired.
type Sweeper struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Scheduler *scheduler.Scheduler
	Vault     *vault.Vault
	Histories Histories
	// Keep applies to DAGs that set no retention of their own. With 0, their runs stay for ever.
	Keep time.Duration
	Log  *slog.Logger
}

// Run makes passes until ctx ends.
func (s Sweeper) Run(ctx context.Context) {
	if err := lastoutputs.AddAll(ctx, s.Store, s.Catalog, s.Vault); err != nil && ctx.Err() == nil {
		s.Log.Error("cannot sort old runs by their parameters; that will be done as they are needed", "error", err)
	}
	for last, wait := time.Now(), pause; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		began := time.Now()
		dags, err := s.Pass(ctx, began.Sub(last))
		if last, wait = began, pause+time.Duration(dags)*pausePerDAG; err != nil && ctx.Err() == nil {
			s.Log.Error("cannot delete old runs; will try again", "error", err)
			wait += time.Minute
		}
	}
}

// Pass deletes all that has expired, given the time since the last pass. It returns how many DAGs there are.
func (s Sweeper) Pass(ctx context.Context, elapsed time.Duration) (dags int, err error) {
	now, err := store.Get(ctx, s.Store, func(tx *store.Tx) (time.Time, error) { return advanceClock(tx, elapsed) })
	if err != nil {
		return 0, err
	}
	histories := &purge{Histories: s.Histories, log: s.Log}
	retentions, err := s.Store.Read(ctx).Retentions()
	for name, millis := range retentions {
		keep := s.Keep
		if millis > 0 {
			keep = time.Duration(millis) * time.Millisecond
		}
		if keep > 0 && err == nil {
			err = s.sweep(ctx, name, model.At(now.Add(-keep)), histories)
		}
	}
	if s.Keep > 0 && err == nil {
		err = s.sweepEvents(ctx, model.At(now.Add(-s.Keep)))
	}
	return len(retentions), err
}

func advanceClock(tx *store.Tx, elapsed time.Duration) (time.Time, error) {
	saved, err := tx.Setting(clockSetting)
	if err != nil {
		return time.Time{}, err
	}
	now := tx.Now
	if millis, err := strconv.ParseInt(saved, 10, 64); err == nil {
		if limit := time.UnixMilli(millis).Add(catchUpRate * elapsed); limit.Before(now) {
			now = limit
		}
	}
	return now, tx.SaveSetting(clockSetting, strconv.FormatInt(now.UnixMilli(), 10))
}

func (s Sweeper) sweep(ctx context.Context, dag string, before model.Time, histories *purge) error {
	// Most DAGs have nothing to delete, and finding that out needs no turn at writing.
	runs, err := expired(s.Store.Read(ctx), dag, before)
	if len(runs) == 0 || err != nil {
		return err
	}
	if err := histories.begin(ctx); err != nil {
		return err
	}
	for more := true; more && err == nil; {
		more, err = store.Get(ctx, s.Store, func(tx *store.Tx) (bool, error) { return s.deleteSome(tx, dag, before, histories) })
		if err == nil {
			err = histories.deleteWanted(ctx)
		}
	}
	return err
}

// expired spares the DAG's last successful run, whatever its parameters.
func expired(r *store.Reader, dag string, before model.Time) ([]model.Run, error) {
	last, _, err := r.LastSuccess(dag, model.At(r.Now))
	if err != nil {
		return nil, err
	}
	return r.ExpiredRuns(dag, before, last.ID, runsAtOnce)
}

// deleteSome reports whether there may be more.
func (s Sweeper) deleteSome(tx *store.Tx, dag string, before model.Time, histories *purge) (bool, error) {
	// A run is spared as the last of its parameter set only once it is in that set.
	if more, err := lastoutputs.AddSome(tx, s.Catalog, s.Vault, dag); more || err != nil {
		return more, err
	}
	runs, err := expired(tx.Reader, dag, before)
	if err != nil {
		return false, err
	}
	if histories.want(runs, tx.Now) {
		return true, nil
	}
	budget := entriesAtOnce
	for _, run := range runs {
		deleted, err := tx.DeleteEntries(run.ID, budget)
		if budget -= deleted; err != nil || budget == 0 {
			return true, err
		}
		if err := s.Scheduler.NoteDeletion(tx, run); err != nil {
			return false, err
		}
		if err := lastoutputs.NoteDeletion(tx, run); err != nil {
			return false, err
		}
		if err := tx.DeleteRun(run); err != nil {
			return false, err
		}
	}
	return len(runs) == runsAtOnce, nil
}
