package runs

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

const (
	wakeupsAtOnce   = 2000
	temporalTimeout = 10 * time.Second
)

// deliverWakeups sends each run its wakeups of one kind as one signal. They are deleted afterwards, so a crash repeats some.
func (s *Service) deliverWakeups(ctx context.Context) error {
	wakeups, err := s.Store.Read(ctx).Wakeups(wakeupsAtOnce)
	if err != nil {
		return err
	}
	type signal struct {
		model.RunRef
		kind model.WaitKind
	}
	signals := map[signal][]model.Wakeup{}
	for _, wakeup := range wakeups {
		to := signal{model.RunRef{Run: wakeup.RunID, Generation: wakeup.Generation}, wakeup.Kind}
		signals[to] = append(signals[to], wakeup)
	}
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	var sending errgroup.Group
	sending.SetLimit(32)
	for to, wakeups := range signals {
		sending.Go(func() error {
			var parts []workflows.PartRef
			var ids []int64
			for _, wakeup := range wakeups {
				parts, ids = append(parts, workflows.PartRef{Step: wakeup.Step, Part: wakeup.Part}), append(ids, wakeup.ID)
			}
			if err := s.Workflows.Signal(ctx, to.RunRef, to.kind, parts); err != nil {
				return err
			}
			return s.Store.Update(ctx, func(tx *store.Tx) error { return tx.DeleteWakeups(ids) })
		})
	}
	if err = sending.Wait(); err == nil && len(wakeups) == wakeupsAtOnce {
		s.Store.Woken.Wake()
	}
	return err
}
