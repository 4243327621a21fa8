package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/store"
)

// firedTogether is how many triggers share a transaction, and so its round trips.
const firedTogether = 100

// backlog is the triggers that this server has seen fall due, and is still firing or has only just fired.
type backlog struct {
	mu       sync.Mutex
	triggers map[triggerRef]firing
	lastTake time.Time
	failure  error
}

type firing struct {
	// seen is when it was taken from the ring. It is zero if the server has stalled since.
	seen time.Time
	// ended is zero while it is under way. Slots that fell due meanwhile were seen in time too.
	ended time.Time
}

// add returns those that are not being fired yet.
func (b *backlog) add(due map[triggerRef]struct{}, now time.Time) (added []triggerRef) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now = now.Round(0) // The monotonic clock stands still while a machine sleeps.
	stalled := b.stalledBy(now)
	for trigger, f := range b.triggers {
		switch {
		case !f.ended.IsZero() && (stalled || now.Sub(f.ended).Abs() > MisfireThreshold):
			delete(b.triggers, trigger)
		case stalled:
			b.triggers[trigger] = firing{}
		}
	}
	b.lastTake = now
	for _, trigger := range slices.SortedFunc(maps.Keys(due), triggerRef.compare) {
		if f, known := b.triggers[trigger]; !known || !f.ended.IsZero() {
			b.triggers[trigger], added = firing{seen: cmp.Or(f.seen, now)}, append(added, trigger)
		}
	}
	return added
}

func (b *backlog) stalledBy(now time.Time) bool {
	return now.Round(0).Sub(b.lastTake) > MisfireThreshold
}

// end forgets that triggers were seen in time if they could not be fired: that is an outage, and no backlog.
func (b *backlog) end(triggers []triggerRef, failure error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, trigger := range triggers {
		if b.triggers[trigger] = (firing{b.triggers[trigger].seen, b.lastTake}); failure != nil {
			delete(b.triggers, trigger)
		}
	}
	if b.failure == nil {
		b.failure = failure
	}
}

func (b *backlog) takeFailure() (failure error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	failure, b.failure = b.failure, nil
	return failure
}

// seenAt is the time by which a trigger's slots are judged late or not: the wait in Rota's own backlog does not count.
func (b *backlog) seenAt(trigger triggerRef, now time.Time) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	if seen := b.triggers[trigger].seen; !seen.IsZero() && seen.Before(now) && !b.stalledBy(now) {
		return seen
	}
	return now
}

// fireRing starts to fire what is due. It does not wait, so a DAG that is locked for long delays no other.
func (s *Scheduler) fireRing(ctx context.Context) {
	now := s.store.Now()
	for some := range slices.Chunk(s.backlog.add(s.ring.take(now), now), firedTogether) {
		s.firing.Go(func() { s.fireTogether(ctx, some) })
	}
}

// fireTogether fires alone those that another transaction has locked or, if one fails, all.
func (s *Scheduler) fireTogether(ctx context.Context, triggers []triggerRef) {
	left, err := store.Get(ctx, s.store.Urgent(), func(tx *store.Tx) ([]triggerRef, error) { return s.fireUnlocked(tx, triggers) })
	if err == nil && len(left) == len(triggers) && len(left) > 1 {
		// That looks like an apply. They wait for it together, and not on a connection that pulses need.
		left, err = store.Get(ctx, s.store, func(tx *store.Tx) ([]triggerRef, error) {
			tx.AwaitDefinitions()
			return s.fireUnlocked(tx, triggers)
		})
	}
	if err != nil {
		left = triggers
	}
	s.backlog.end(slices.DeleteFunc(slices.Clone(triggers), func(t triggerRef) bool { return slices.Contains(left, t) }), nil)
	for _, trigger := range left {
		s.firing.Go(func() {
			err := s.store.Update(ctx, func(tx *store.Tx) error { return s.fire(tx, trigger) })
			if err != nil {
				err = fmt.Errorf("%s: %w", trigger.dag, err)
			}
			s.backlog.end([]triggerRef{trigger}, err)
		})
	}
}

func (s *Scheduler) fireUnlocked(tx *store.Tx, triggers []triggerRef) (left []triggerRef, err error) {
	names := make([]string, len(triggers))
	for i, trigger := range triggers {
		names[i] = trigger.dag
	}
	busy, err := tx.TryLockDAGs(names)
	if err == nil {
		err = s.preload(tx, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(busy, name) }))
	}
	for i := 0; i < len(triggers) && err == nil; i++ {
		if slices.Contains(busy, triggers[i].dag) {
			left = append(left, triggers[i])
		} else {
			err = s.fire(tx, triggers[i])
		}
	}
	return left, err
}

func (s *Scheduler) preload(tx *store.Tx, names []string) error {
	if err := tx.PreloadDAGs(names); err != nil {
		return err
	}
	var limited []string
	for _, name := range names {
		if live, err := s.catalog.Newest(tx.Reader, dag.KindDAG, name); err != nil {
			return err
		} else if live.DAG.MaxRunning > 0 {
			limited = append(limited, name)
		}
	}
	return tx.PreloadAdmittedRuns(limited)
}
