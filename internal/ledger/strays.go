package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// A stray is an activity that Temporal has delivered and that no worker will answer: the delivery was lost,
// the worker died, or it is an XXL-JOB executor, which cannot.

const (
	// A placed attempt has been claimed or taken back by now, unless its task or its wakeup was lost.
	unclaimedAfter = 15 * time.Second
	// A worker answers Temporal within this time of its report, unless Temporal is away.
	answeredWithin = time.Minute
)

// suspects are the runs that probably have a stray. They are only looked at sooner: the reconciler gets round to all.
type suspects struct {
	added loop.Bell
	mu    sync.Mutex
	runs  map[string]bool
}

func (s *suspects) add(runs ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range runs {
		s.runs[run] = true
		s.added.Ring()
	}
}

func (s *suspects) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(s.runs)
	return slices.Collect(maps.Keys(s.runs))
}

// suspectRunsOf is for a worker that may have died between a report and its answer to Temporal.
func (l *Ledger) suspectRunsOf(tx *store.Tx, w model.Worker) error {
	runs, err := tx.OpenRunsOfWorker(w.Name, model.At(w.SeenAt.Add(-answeredWithin)))
	tx.AfterCommit(func() { l.suspects.add(runs...) })
	return err
}

// suspectUnclaimed also wakes their workflows, which may never have heard that the attempts were placed.
func (l *Ledger) suspectUnclaimed(tx *store.Tx) error {
	unclaimed, err := tx.PlacedBefore(model.At(tx.Now.Add(-unclaimedAfter)))
	for _, a := range unclaimed {
		l.suspects.add(a.RunID)
		err = errors.Join(err, tx.WakeAttempt(a))
	}
	return err
}

func (l *Ledger) checkSuspects(ctx context.Context) error {
	for _, id := range l.suspects.take() {
		if err := l.checkSuspect(ctx, id); err != nil && !model.Refused(err) {
			return err
		}
	}
	return nil
}

func (l *Ledger) checkSuspect(ctx context.Context, id string) error {
	run, err := l.Store.Read(ctx).Run(id)
	if err != nil || run.State.Ended() {
		return err
	}
	status, err := l.statusOf(ctx, run)
	if err != nil {
		return err
	}
	return l.endStrays(ctx, id, status)
}

// endStrays must read the store after the status was read: an attempt is placed before its activity is scheduled.
// Ending an activity that was no stray does no harm, since the store says what has become of its attempt.
func (l *Ledger) endStrays(ctx context.Context, runID string, status workflows.Status) error {
	if len(status.Delivered) == 0 {
		return nil
	}
	r := l.Store.Read(ctx)
	busy, err := r.BusyTasks(runID)
	if err != nil {
		return err
	}
	expected := map[model.TaskID]bool{}
	for _, a := range busy {
		expected[a.TaskID()] = a.Phase == model.Claimed || r.Now.Sub(a.DueAt.Time) < unclaimedAfter
	}
	for _, activity := range status.Delivered {
		if expected[activity.Task] {
			continue
		}
		a, err := r.Attempt(activity.Task.Attempt)
		if err != nil && !model.Refused(err) {
			return err
		}
		var result model.Result
		if a.TaskID() == activity.Task && a.Phase == model.Over {
			if result, err = l.storedResult(r, a); err != nil {
				return err
			}
		}
		if err := l.endActivity(ctx, activity, result); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) endActivity(ctx context.Context, activity workflows.Activity, result model.Result) error {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	return l.Workflows.EndActivity(ctx, activity, result)
}
