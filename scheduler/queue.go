package scheduler

import (
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// MaxRequested is how many runs from events, parents and people may wait before a DAG with no max_queued refuses more.
const MaxRequested = 10_000

// queue counts, by cause, the runs of a DAG that wait for admission outside backfills.
type queue map[model.Cause]int

func (q queue) requested() int {
	return q[model.ByEvent] + q[model.ByParent] + q[model.ByUpstream] + q[model.ByHand]
}

// length leaves out catch-ups, which have a limit of their own.
func (q queue) length() int { return q[model.BySchedule] + q.requested() }

// readQueue gives numbers that may be too high, unless they are high enough to matter. So the rows are seldom counted,
// and yet no run is turned away on a number that was kept.
func readQueue(tx *store.Tx, name string, matters func(queue) bool) (queue, error) {
	bound, err := tx.QueueBound(name)
	if err != nil || !matters(bound) {
		return bound, err
	}
	return tx.CountQueue(name)
}

// A queue that was found full is taken to be so for this long, or until this server ends one of its DAG's runs.
// Otherwise a sender that keeps asking would hold up every other write with counting.
const fullFor = time.Second

// refuseIfFull is for a run whose sender can ask again. A child has no such sender, and so always queues.
func (s *Scheduler) refuseIfFull(tx *store.Tx, spec *dag.Spec, awaited bool) error {
	if err := s.refuseIfCrowded(tx, spec); err != nil || spec.SkipsWhenFull() || spec.MaxRunning == 0 && !awaited { // The last queues nothing.
		return err
	}
	if at, known := s.foundFull.Load(spec.Name); !known || tx.Now.Sub(at.(time.Time)).Abs() >= fullFor {
		full := func(q queue) bool { return q.requested() >= MaxRequested }
		if q, err := readQueue(tx, spec.Name, full); err != nil || !full(q) {
			return err
		}
		s.foundFull.Store(spec.Name, tx.Now)
	}
	return model.Refuse(model.ErrFull, "%s has %d runs waiting, the most that it queues; nothing was started or stored, so ask again when some have run",
		spec.Name, MaxRequested)
}
