package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/datadir"
)

const historyDAGs = 20

// historySuite writes the rows of ended runs straight into the store, since running a million would take hours.
func historySuite(ctx context.Context, dir string, into results) error {
	if err := withRota(ctx, dir, nil, func(r *rota) error { return r.apply(ctx, "job", historyDAGs, oneStep) }); err != nil {
		return err
	}
	stored := 0
	for _, total := range []int{10_000, 1_000_000} {
		middle, err := seedRuns(ctx, filepath.Join(dir, "data", datadir.Database), total-stored)
		if stored = total; err != nil {
			return err
		}
		if err := withRota(ctx, dir, nil, func(r *rota) error {
			return into.repeat(fmt.Sprint(total, " runs: ", listName), func() (float64, error) { return r.list(ctx, middle) })
		}); err != nil {
			return err
		}
	}
	return nil
}

// seedRuns adds runs of which one in seven has failed, each with an attempt. It returns the one in the middle.
func seedRuns(ctx context.Context, path string, count int) (middle model.Run, err error) {
	db, err := store.Open(ctx, store.Config{Path: path, Ephemeral: true})
	if err != nil {
		return middle, err
	}
	const batch = 10_000
	for done := 0; done < count && err == nil; done += batch {
		err = db.Update(ctx, func(tx *store.Tx) error {
			for i := done; i < done+batch; i++ {
				now := model.At(tx.Now)
				run := model.Run{DAG: fmt.Sprint("job", i%historyDAGs), State: model.Succeeded, ScheduledAt: now, StartedAt: now, EndedAt: now}
				if i%7 == 0 {
					run.State = model.Failed
				}
				_, err := tx.AddRun(&run)
				if err != nil {
					return err
				}
				if err = tx.AddAttempt(&model.Attempt{RunID: run.ID, Phase: model.Over, Worker: fmt.Sprint("w", i%11)}); err != nil {
					return err
				}
				if i == count/2 {
					middle = run
				}
			}
			return nil
		})
	}
	return middle, errors.Join(err, db.Close())
}

// list returns the mean time of the first page of six lists.
func (r *rota) list(ctx context.Context, middle model.Run) (float64, error) {
	const repeats = 20
	began := time.Now()
	for range repeats {
		for _, filter := range []url.Values{
			{}, {"dag": {"job3"}}, {"state": {"failed"}}, {"dag": {"job3"}, "state": {"failed"}}, {"worker": {"w5"}}, {"before": {middle.ID}},
		} {
			var runs []model.Run
			if err := r.api.Do(ctx, http.MethodGet, "/runs?"+filter.Encode(), nil, &runs); err != nil || len(runs) != 50 {
				return 0, cmp.Or(err, fmt.Errorf("the list %v has %d runs", filter, len(runs)))
			}
		}
	}
	return millis(time.Since(began)) / repeats, nil
}
