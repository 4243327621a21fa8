package scheduler

import (
	"context"
	"log/slog"

	"github.com/rota/rota/internal/alerts/outbox"
	"github.com/rota/rota/internal/metrics"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

func (s *Scheduler) outbox(tx *store.Tx) outbox.Outbox {
	return outbox.Outbox{Tx: tx, Catalog: s.catalog}
}

// noteEnd records the rechecks and alerts for a run's end, and logs it once that is durable.
func (s *Scheduler) noteEnd(tx *store.Tx, run model.Run) error {
	if run.State != model.Missed { // A gap has a line of its own.
		tx.AfterCommit(func() { s.logEnd(run) })
	}
	if err := s.leaveRechecks(tx, run); err != nil {
		return err
	}
	return s.outbox(tx).RunEnded(run)
}

func countEnd(tx *store.Tx, run model.Run) { tx.AfterCommit(func() { metrics.RunEnded(run) }) }

func (s *Scheduler) logEnd(run model.Run) {
	level, seconds := slog.LevelInfo, 0.0
	if run.State.Failure() {
		level = slog.LevelWarn
	}
	if !run.StartedAt.IsZero() {
		seconds = float64(run.EndedAt.Sub(run.StartedAt.Time).Milliseconds()) / 1000
	}
	s.log.Log(context.Background(), level, "run ended",
		"dag", run.DAG, "run", run.ID, "state", run.State, "reason", run.Reason, "duration_seconds", seconds, "cause", run.Cause)
}

func (s *Scheduler) measureLag(tx *store.Tx, slot Slot) {
	if !slot.CatchUp {
		tx.AfterCommit(func() { metrics.FireLag.Observe(s.store.Now().Sub(slot.At).Seconds()) })
	}
}
