package retention

import (
	"context"
	"slices"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// A payload has up to 1 MiB, so one transaction takes no more than this.
const eventsAtOnce = 50

func (s Sweeper) sweepEvents(ctx context.Context, before model.Time) error {
	r := s.Store.Read(ctx)
	expired, err := r.ExpiredEvents(before, 0, eventsAtOnce)
	if len(expired) == 0 || err != nil {
		return err
	}
	awaited, err := s.awaitedEvents(r, before)
	for len(expired) > 0 && err == nil {
		last := expired[len(expired)-1]
		if expired = slices.DeleteFunc(expired, func(id int64) bool { return awaited[id] }); len(expired) > 0 {
			err = s.Store.Update(ctx, func(tx *store.Tx) error { return tx.ExpireEvents(expired) })
		}
		if err == nil {
			expired, err = r.ExpiredEvents(before, last, eventsAtOnce)
		}
	}
	return err
}

// awaitedEvents finds the old events that open runs may yet take: a wait with no key takes the first since its run was created.
func (s Sweeper) awaitedEvents(r *store.Reader, before model.Time) (map[int64]bool, error) {
	versions, err := r.VersionsOpenBefore(before)
	if err != nil {
		return nil, err
	}
	awaited := map[int64]bool{}
	for _, id := range versions {
		version, err := s.Catalog.Version(r, id)
		if err != nil {
			return nil, err
		}
		for _, step := range version.DAG.Steps {
			if step.Wait == nil || step.Wait.Event == "" || step.Wait.Key != "" {
				continue
			}
			events, err := r.NextEventsOfOpenRuns(step.Wait.Event, id, before)
			if err != nil {
				return nil, err
			}
			for _, event := range events {
				awaited[event] = true
			}
		}
	}
	return awaited, nil
}
