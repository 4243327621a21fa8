package scheduler

import (
	"encoding/json"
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
		slot, dated, err := s.slotOfEvent(tx.Reader, live.DAG, event)
		if err != nil {
			return err
		}
		run := slot.Run(model.ByEvent)
		run.EventID, run.StartedBy = event.ID, by
		if err = s.Offer(tx, live, run); dated && err == nil {
			run.DAG = name
			err = announce(tx, run) // A wait for that date then names this run.
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(tx.Announce(model.EventTopic(event.Name, "")), tx.Announce(model.EventTopic(event.Name, event.Key)))
}

// slotOfEvent is now, unless the DAG reads a date from the payload. It is then that date's first slot or, with none, its first second.
func (s *Scheduler) slotOfEvent(r *store.Reader, spec *dag.Spec, event model.Event) (_ Slot, dated bool, err error) {
	date, err := spec.DateOfEvent(event.Name, json.RawMessage(event.Payload))
	if err != nil {
		return Slot{}, false, model.Refuse(model.ErrInvalid, "%s takes its date from this event, and cannot: %v; nothing was started or stored", spec.Name, err)
	}
	slot, err := s.slotNow(r, spec)
	if date == "" || err != nil {
		return slot, false, err
	}
	slots, err := s.slotsOfDates(r, spec, date, date, 1)
	if len(slots) > 0 {
		return slots[0], true, err
	}
	slot.At = dag.Moment(date).In(slot.Zone)
	slot.From = slot.At
	return slot, true, err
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
