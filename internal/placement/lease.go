package placement

import (
	"fmt"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// maxTerm bounds how long an attempt may go on, and so be waited for, with no word between its worker and a server.
const maxTerm = 15 * time.Minute

// leased is false for a single server's own worker, which cannot be cut off from it.
func (pl *Placer) leased(group string) bool { return group != dag.LocalGroup || pl.OwnQueue == "" }

// leastTerm is what a worker of the group gets now for any attempt, or 0 for no limit.
func (pl *Placer) leastTerm(group string) time.Duration {
	switch {
	case !pl.leased(group):
		return 0
	case pl.shutdown.begun.Load():
		return max(maxTerm, pl.LostAfter)
	}
	return pl.LostAfter
}

// FirstTerm is the term that comes with the claim of an attempt, or 0 for no limit.
func (pl *Placer) FirstTerm(a model.Attempt) time.Duration {
	pl.noteCall(a.Group, a.Worker, true)
	return pl.leastTerm(a.Group)
}

// earnedTerm grows with the work that would be lost.
func earnedTerm(claim model.Claim, pulse time.Time) time.Duration {
	return min(pulse.Sub(claim.StartedAt.Time)/2, maxTerm)
}

// leaseOf never reaches past the leaseEnd of the same pulse.
func leaseOf(claim model.Claim, pulse time.Time, least time.Duration) model.Lease {
	lease := model.Lease{TaskID: claim.TaskID, Cancel: claim.Stopping, Overdue: claim.Overdue}
	if least > 0 {
		lease.Term = max(least, earnedTerm(claim, pulse))
	}
	return lease
}

// leaseEnd is when every term has ended that the worker may have been told: with the claim, or with any pulse.
func leaseEnd(claim model.Claim, w model.Worker) time.Time {
	end := w.SeenAt.Add(earnedTerm(claim, w.SeenAt.Time))
	for _, told := range []model.Time{claim.DueAt, w.LeasedUntil} {
		if told.After(end) {
			end = told.Time
		}
	}
	return end
}

// orphanAttempts gives up the attempts of a worker's process that has gone. They keep their places
// for as long as the scripts that it left may take to be ended.
func (pl *Placer) orphanAttempts(tx *store.Tx, w model.Worker) error {
	gone := w.SeenAt.Add(model.BusyPulseInterval)
	if gone.After(tx.Now) {
		gone = tx.Now
	}
	if w.LastPulse == 0 && pl.leased(w.Group) { // One of format 1 cannot pulse, so it may still live, until it misses its heartbeats.
		gone = tx.Now.Add(pl.LostAfter - model.KillGrace)
	}
	claims, err := tx.Claims(w.Group, w.Name)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		a, err := tx.Attempt(claim.Attempt)
		if err != nil {
			return err
		}
		if a.Phase != model.Claimed { // Its report has just come.
			continue
		}
		a.Orphaned, a.DueAt = true, model.At(gone.Add(model.KillGrace))
		if err := tx.SaveAttempt(a); err != nil {
			return err
		}
	}
	return pl.suspectRunsOf(tx, w)
}

// loseMissing ends the attempts that a live worker says that it does not have.
func (pl *Placer) loseMissing(tx *store.Tx, w model.Worker, missing []model.TaskID) error {
	for _, task := range missing {
		a, err := tx.Attempt(task.Attempt)
		if err == nil && a.Group == w.Group && a.Worker == w.Name {
			err = pl.lose(tx, task, "no longer has it, and its result did not arrive")
		}
		if err != nil && !model.Refused(err) {
			return err
		}
	}
	return nil
}

func (pl *Placer) declareDead(tx *store.Tx, w model.Worker) error {
	if model.IsExecutor(w.Name) {
		return model.Refuse(model.ErrInvalid, "an XXL-JOB executor cannot be declared dead: its runs are lost once it has been silent for %s", model.Span(model.ExecutorLostAfter))
	}
	if silence := min(tx.Now.Sub(w.SeenAt.Time), pl.listenedFor(tx.Now)); silence < lateAfter || !pl.leased(w.Group) {
		return model.Refuse(model.ErrConflict, "worker %s may be alive: the server has not missed it for %s yet", w.Name, model.Span(lateAfter))
	}
	claims, err := tx.Claims(w.Group, w.Name)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if err := pl.lose(tx, claim.TaskID, "was declared dead while running it"); err != nil {
			return err
		}
	}
	return pl.suspectRunsOf(tx, w)
}

// lose ends an attempt that is still claimed, and says what has become of its worker.
func (pl *Placer) lose(tx *store.Tx, task model.TaskID, what string) error {
	a, err := tx.Attempt(task.Attempt)
	if err != nil || a.Phase != model.Claimed || a.TaskID() != task {
		return err
	}
	tx.AfterCommit(func() { pl.OnStrays(a.RunID) })
	reason := fmt.Sprintf("worker %s %s; its work may be partly done", a.Worker, what)
	if err := pl.Release(tx, &a, model.Outcome{State: model.Lost, Reason: reason}); err != nil {
		return err
	}
	return tx.WakeAttempt(a) // An orphan may have no activity.
}

// A worker answers Temporal within this time of its report, unless Temporal is away.
const answeredWithin = time.Minute

// suspectRunsOf is for a worker that may have died between a report and its answer to Temporal.
func (pl *Placer) suspectRunsOf(tx *store.Tx, w model.Worker) error {
	runs, err := tx.OpenRunsOfWorker(w.Name, model.At(w.SeenAt.Add(-answeredWithin)))
	tx.AfterCommit(func() { pl.OnStrays(runs...) })
	return err
}
