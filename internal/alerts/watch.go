package alerts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/alerts/outbox"
	"github.com/rota/rota/internal/metrics"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const (
	deadlinesAtOnce = 100
	// A longer gap between two looks means that this server, or its database, was away.
	longestBlink = 5 * time.Second
	dagsNamed    = 10
)

func (a Alerter) checkDeadlines(ctx context.Context) error {
	for {
		if passed, err := a.Store.Read(ctx).PassedDeadlines(1); err != nil || len(passed) == 0 {
			return err
		}
		if err := a.Store.Update(ctx, a.settleDeadlines); err != nil {
			return err
		}
	}
}

func (a Alerter) settleDeadlines(tx *store.Tx) error {
	tx.LockNamed("deadlines")
	passed, err := tx.PassedDeadlines(deadlinesAtOnce)
	if err != nil {
		return err
	}
	for _, deadline := range passed {
		late, err := outbox.Outbox{Tx: tx, Catalog: a.Catalog}.SettleDeadline(deadline)
		if err != nil {
			return fmt.Errorf("run %s: %w", deadline.RunID, err)
		}
		if late != nil {
			tx.AfterCommit(func() {
				metrics.DeadlinesMissed.Inc()
				a.Log.Warn("deadline missed", "dag", late.DAG, "run", late.ID, "state", late.State, "due", deadline.DueAt.Time)
			})
		}
	}
	return nil
}

// A workerMonitor reports workers that have fallen silent.
type workerMonitor struct {
	Alerter
	// Silence counts only from since: while no server listens, no worker can be heard.
	since, lastLook time.Time
}

func (m *workerMonitor) pass(ctx context.Context) error {
	r := m.Store.Read(ctx)
	workers, err := r.UnreportedWorkers()
	if err != nil {
		return err
	}
	now := r.Now.Round(0) // The monotonic clock stands still while a machine sleeps.
	if now.Sub(m.lastLook).Abs() > longestBlink {
		m.since = now
	}
	m.lastLook = now

	lost := map[string][]model.Worker{}
	for _, w := range workers {
		heard := w
		if heard.SeenAt.Before(m.since) {
			heard.SeenAt = model.At(m.since)
		}
		if w.Group != dag.LocalGroup && !w.Disabled && m.Health(heard, now) == model.HealthLost {
			lost[w.Group] = append(lost[w.Group], w)
		}
	}
	for group, workers := range lost {
		err = errors.Join(err, m.report(ctx, group, workers))
	}
	return err
}

func (m *workerMonitor) report(ctx context.Context, group string, workers []model.Worker) error {
	audience, err := m.audience(m.Store.Read(ctx), group)
	if err != nil {
		return err
	}
	return m.Store.Update(ctx, func(tx *store.Tx) error {
		for _, w := range workers {
			if first, err := tx.ClaimLostWorker(w); err != nil {
				return err
			} else if !first {
				continue
			}
			tx.AfterCommit(func() { m.Log.Warn("worker lost", "group", group, "worker", w.Name, "last_seen", w.SeenAt.Time) })
			for channel, dags := range audience {
				if err := (outbox.Outbox{Tx: tx}).Raise(lostWorker(w, dags), []string{channel}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// audience gives the channels that hear of a group's lost workers, each with the DAGs that ask for it.
func (m *workerMonitor) audience(r *store.Reader, group string) (map[string][]string, error) {
	rows, err := r.AlertingDAGs()
	audience := map[string][]string{}
	for _, row := range rows {
		if !slices.Contains(row.Groups, group) {
			continue
		}
		version, err := m.Catalog.Version(r, row.ID)
		if err != nil {
			return nil, err
		}
		for _, channel := range outbox.Listeners(version.DAG, dag.AlertWorkerLost) {
			audience[channel] = append(audience[channel], version.Name)
		}
	}
	return audience, err
}

func someOf(dags []string) string {
	users := strings.Join(dags[:min(len(dags), dagsNamed)], ", ")
	if len(dags) > dagsNamed {
		users += fmt.Sprintf(" and %d more", len(dags)-dagsNamed)
	}
	return users
}

func lostWorker(w model.Worker, dags []string) model.Alert {
	return model.Alert{
		Event: string(dag.AlertWorkerLost), Topic: w.Group + "/" + w.Name, Group: w.Group, Worker: w.Name,
		Reason: fmt.Sprintf("it has been silent since %s; its group runs steps of %s", model.Stamp(w.SeenAt.Time), someOf(dags)),
	}
}
