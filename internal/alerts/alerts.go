// Package alerts delivers what the outbox holds, and watches for the causes that are nobody's transaction:
// a deadline that passes, a worker that falls silent, and a calendar that runs out.
package alerts

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/vault"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// keptFor is how long an alert stays in the list once it has been delivered or abandoned.
const keptFor = 30 * 24 * time.Hour

// Alerter holds the parts that alerting works on. Any number may share a store.
type Alerter struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Vault   *vault.Vault
	// URL is where people reach the server.
	URL string
	// Health gives the health of a worker.
	Health func(model.Worker, time.Time) model.Health
	Log    *slog.Logger
}

// Run watches, delivers and prunes until ctx ends.
func (a Alerter) Run(ctx context.Context) {
	var loops sync.WaitGroup
	run := func(doing string, every time.Duration, pass func(context.Context) error) {
		loops.Go(func() { loop.Loop{Doing: doing, Every: every, Log: a.Log}.Run(ctx, pass) })
	}
	c := &sender{Alerter: a}
	run("deliver alerts", 500*time.Millisecond, c.pass)
	run("check deadlines", time.Second, a.checkDeadlines)
	run("look for lost workers", time.Second, (&workerMonitor{Alerter: a}).pass)
	run("check calendars", 5*time.Second, a.checkCalendars)
	run("delete old alerts", time.Hour, a.prune)
	loops.Wait()
	c.rounds.Wait()
}

func (a Alerter) prune(ctx context.Context) (err error) {
	before := a.Store.Now().Add(-keptFor)
	for more := true; more; {
		if more, err = store.Get(ctx, a.Store, func(tx *store.Tx) (bool, error) { return tx.PruneAlerts(before) }); err != nil {
			return err
		}
	}
	return a.Store.Update(ctx, func(tx *store.Tx) error { return tx.PruneLostWorkers(before) })
}
