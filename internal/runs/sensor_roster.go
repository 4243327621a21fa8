package runs

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// A sensorRoster has the sensors of each worker, so that a pulse can be answered with no query.
type sensorRoster struct {
	changed loop.Waker
	// byWorker is nil until the first pass.
	byWorker atomic.Pointer[map[workerKey][]int64]
	// due belongs to the loop.
	due time.Time
}

type workerKey struct{ group, name string }

// of is nil while the roster is unknown, which tells the worker to go on as it is.
func (r *sensorRoster) of(group, worker string) *[]int64 {
	all := r.byWorker.Load()
	if all == nil {
		return nil
	}
	return new(append([]int64{}, (*all)[workerKey{group, worker}]...))
}

// noLooker joins a sensor's reason to why nobody looks.
const noLooker = "; nobody is looking: "

// shareSensors makes the roster anew. It does so less often as sensors grow many.
func (s *Service) shareSensors(ctx context.Context) error {
	if time.Now().Before(s.sensors.due) {
		return nil
	}
	r := s.Store.Read(ctx)
	sensors, err := r.Sensors()
	if err != nil {
		return err
	}
	s.sensors.due = time.Now().Add(min(time.Duration(len(sensors))*500*time.Microsecond, longestFilePause))
	lookers, byWorker, lacks := s.Placer.Lookers(r), map[workerKey][]int64{}, map[*model.Attempt]string{}
	for i, a := range sensors {
		names, wait, err := lookers.Of(a)
		if err != nil {
			return err
		}
		for _, name := range names {
			byWorker[workerKey{a.Group, name}] = append(byWorker[workerKey{a.Group, name}], a.ID)
		}
		if _, said, _ := strings.Cut(a.Reason, noLooker); said != wait {
			lacks[&sensors[i]] = wait
		}
	}
	s.sensors.byWorker.Store(&byWorker)
	for a, wait := range lacks {
		if failure := s.Store.Update(ctx, func(tx *store.Tx) error { return s.noteLack(tx, *a, wait) }); !model.Refused(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Service) noteLack(tx *store.Tx, seen model.Attempt, wait string) error {
	_, a, err := s.openSensor(tx, seen.Group, seen.ID)
	if err != nil || a.Reason != seen.Reason {
		return err
	}
	reason, _, _ := strings.Cut(a.Reason, noLooker)
	if wait == "" {
		return tx.SetWaiting(&a, reason)
	}
	if err := tx.SetWaiting(&a, reason+noLooker+wait); err != nil {
		return err
	}
	return s.Placer.ReportNoLooker(tx, a, wait)
}
