package scheduler

import (
	"errors"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// Publish stores an event and starts the DAGs that list it. For a key that is known it does nothing,
// and returns the runs of the first time. If one of the DAGs has no room, the error is a model.ErrFull,
// which undoes the transaction and so leaves the key free.
func (s *Scheduler) Publish(tx *store.Tx, event model.Event, by string) (runs []model.Run, repeated bool, err error) {
	added, err := tx.AddEvent(&event)
	if err == nil && added {
		err = s.deliver(tx, event, by)
	} else if err == nil {
		event, _, err = tx.Unlocked().EventWithKey(event.Name, event.Key)
	}
	if err != nil {
		return nil, false, err
	}
	runs, err = tx.RunsOfEvent(event.ID)
	return runs, !added, err
}

func (s *Scheduler) deliver(tx *store.Tx, event model.Event, by string) error {
	names, err := tx.Subscribers(event.Name)
	if err != nil {
		return err
	}
	for _, name := range names {
		live, err := s.catalog.LiveOrAwaited(tx.Reader, dag.KindDAG, name)
		if err == nil {
			err = s.refuseIfFull(tx, live.DAG, live.Row.Awaited)
		}
		if err != nil {
			return err
		}
		slot, err := s.slotNow(tx.Reader, live.DAG)
		if err != nil {
			return err
		}
		run := slot.Run(model.ByEvent)
		run.EventID, run.StartedBy = event.ID, by
		if err := s.Offer(tx, live, run); err != nil {
			return err
		}
	}
	return errors.Join(tx.Announce(model.EventTopic(event.Name, "")), tx.Announce(model.EventTopic(event.Name, event.Key)))
}

// Offer is Enqueue for a run that nobody waits to hear about, such as an event's or a parent's.
// Whatever keeps it from starting is recorded as the run's own end. A run with no parameters gets the defaults.
func (s *Scheduler) Offer(tx *store.Tx, live catalog.Live, run model.Run) (err error) {
	if run.Params == nil {
		run.Params, err = live.DAG.ResolveParams(nil)
	}
	switch {
	case live.Row.Deleted && !live.Row.Awaited:
		_, err = s.Record(tx, live.Version, run, model.Skipped, "the DAG had been deleted")
	case err != nil:
		_, err = s.Record(tx, live.Version, run, model.Failed, err.Error())
	case live.Row.Paused:
		_, err = s.Record(tx, live.Version, run, model.Skipped, "the DAG was paused")
	case live.Row.Awaited:
		err = s.queueForReturn(tx, live, run)
	default:
		_, err = s.Enqueue(tx, live.Version, run)
	}
	return err
}
