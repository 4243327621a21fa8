package placement

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const (
	watchEvery = time.Second
	// A longer gap between two passes means that the server was starved, frozen or without its database.
	longestGap = 3 * watchEvery
)

// listening is since when this server could have heard a worker without a break.
type listening struct {
	mu              sync.Mutex
	since, lastPass time.Time
}

// ListeningSince gives the end of the last time in which this server could not have heard a worker. That may be now.
func (pl *Placer) ListeningSince(now time.Time) time.Time {
	pl.listening.mu.Lock()
	defer pl.listening.mu.Unlock()
	switch steady := pl.Store.SteadySince(); {
	case !pl.listening.lastPass.IsZero() && now.Round(0).Sub(pl.listening.lastPass) > longestGap:
		return now
	case pl.listening.since.After(steady) && !pl.listening.since.After(now):
		return pl.listening.since
	default:
		return steady
	}
}

func (pl *Placer) listenedFor(now time.Time) time.Duration { return now.Sub(pl.ListeningSince(now)) }

// notePass returns how much of the time since the last pass the server is sure to have listened.
func (l *listening) notePass(now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	now = now.Round(0) // The monotonic clock stands still while a machine sleeps.
	gap := now.Sub(l.lastPass)
	if l.lastPass = now; gap < 0 || gap > longestGap {
		l.since = now
		return 0
	}
	return gap
}

// A watchdog ends the attempts of dead workers. It acts through the same connections as their pulses do,
// so whatever would keep a pulse from being stored also keeps it from counting silence.
type watchdog struct {
	*Placer
	silences map[workerKey]silence
}

// A silence is how long this server has listened in vain since a worker's last pulse.
type silence struct {
	since    model.Time
	listened time.Duration
}

// Watchdog returns the pass that Run makes each second.
func (pl *Placer) Watchdog() func(context.Context) error { return (&watchdog{Placer: pl}).pass }

func (d *watchdog) pass(ctx context.Context) error {
	silences, err := store.Get(ctx, d.Store.Urgent(), func(tx *store.Tx) (map[workerKey]silence, error) {
		orphans, err := tx.OrphansDue()
		if err != nil {
			return nil, err
		}
		for _, task := range orphans {
			if err := d.lose(tx, task, "died or restarted while running it"); err != nil {
				return nil, err
			}
		}
		return d.watchWorkers(tx, d.listening.notePass(tx.Now))
	})
	if err == nil {
		d.silences = silences
	}
	return err
}

func (d *watchdog) watchWorkers(tx *store.Tx, listened time.Duration) (map[workerKey]silence, error) {
	workers, err := tx.Workers()
	if err != nil {
		return nil, err
	}
	silences, loads := map[workerKey]silence{}, map[string]map[string]int{}
	for _, w := range workers {
		if w.Stopped || model.IsExecutor(w.Name) || !d.leased(w.Group) {
			continue
		}
		lostAfter := d.LostAfter // One of format 1 has no lease on record, and may have been heard until this server started.
		if w.LastPulse > 0 {
			lostAfter -= watchEvery // The first pass after a pulse counts nothing.
		}
		key := workerKey{w.Group, w.Name}
		before, now := d.silences[key], silence{since: w.SeenAt}
		if before.since.Equal(w.SeenAt.Time) {
			now.listened = before.listened + listened
		}
		if silences[key] = now; now.listened < lostAfter {
			continue
		}
		if loads[w.Group] == nil {
			loads[w.Group], err = tx.Loads(w.Group)
		}
		if first := before.listened < lostAfter; err == nil && (first || loads[w.Group][w.Name] > 0) {
			err = d.expireLeases(tx, w, first)
		}
		if err != nil {
			return nil, err
		}
	}
	return silences, nil
}

// expireLeases loses the attempts that a lost worker must have stopped by now. The first time, it says how long the others have.
func (d *watchdog) expireLeases(tx *store.Tx, w model.Worker, first bool) error {
	// Under its lock no pulse can renew them.
	if locked, _, err := tx.Worker(w.Group, w.Name); err != nil || !locked.SeenAt.Equal(w.SeenAt.Time) {
		return err
	}
	claims, err := tx.Claims(w.Group, w.Name)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		switch end := leaseEnd(claim, w); {
		case tx.Now.After(end):
			err = d.expire(tx, claim.TaskID)
		case first && end.Sub(tx.Now) > longestGap:
			err = noteSilence(tx, claim, w, end)
		}
		if err != nil {
			return err
		}
	}
	if first {
		return d.suspectRunsOf(tx, w)
	}
	return nil
}

// expire looks again under the run's lock, since a claim that is repeated renews its term.
func (d *watchdog) expire(tx *store.Tx, task model.TaskID) error {
	if a, err := tx.Attempt(task.Attempt); err != nil || a.DueAt.After(tx.Now) {
		return err
	}
	return d.lose(tx, task, "died or fell silent while running it")
}

func noteSilence(tx *store.Tx, claim model.Claim, w model.Worker, end time.Time) error {
	a, err := tx.Attempt(claim.Attempt)
	if err != nil || a.Phase != model.Claimed {
		return err
	}
	a.Reason = fmt.Sprintf("worker %s has been silent since %s, and may run it until %s; if it is dead, `rota workers declare-dead %s %s` ends the wait",
		w.Name, model.Stamp(w.SeenAt.Time), model.Stamp(end), w.Group, w.Name)
	return tx.LogAttempt(a)
}
