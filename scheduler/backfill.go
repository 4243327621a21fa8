package scheduler

import (
	"math"
	"slices"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// MaxBackfill is the most slots that one backfill may span.
const MaxBackfill = 10_000

// PlanBackfill says what a backfill would do with each slot.
func (s *Scheduler) PlanBackfill(r *store.Reader, version *catalog.Version, request protocol.BackfillRequest) ([]protocol.BackfillSlot, error) {
	if request.InOrder && request.Parallel > 1 {
		return nil, model.Refuse(model.ErrInvalid, "a backfill in order runs one slot at a time, not %d", request.Parallel)
	}
	slots, err := s.slotsOfDates(r, version.DAG, request.From, request.To, MaxBackfill+1)
	if err != nil {
		return nil, err
	}
	if len(slots) > MaxBackfill {
		return nil, model.Refuse(model.ErrInvalid, "those dates hold over %d slots, the most for one backfill; split them", MaxBackfill)
	}
	runs, err := r.RunsOfDates(version.Name, request.From, request.To)
	if err != nil {
		return nil, err
	}
	h, err := s.history(r, version.Name, runs, request.From, request.To, model.Time{})
	if err != nil {
		return nil, err
	}
	u, err := s.upstream(r, version.Name)
	if err != nil {
		return nil, err
	}
	cursors, err := r.Cursors(version.Name)
	if err != nil {
		return nil, err
	}

	past := newPast(u, h, request, r.Now)
	plan := make([]protocol.BackfillSlot, len(slots))
	for i, slot := range slots {
		run := slot.Run(model.ByBackfill)
		if run.Params, err = resolveParams(version.DAG, slot.Params, request.Params); err != nil {
			return nil, err
		}
		plan[i] = protocol.BackfillSlot{At: run.ScheduledAt, Date: run.Date, Run: run}
		stillToFire := func(c model.Cursor) bool { return !c.Next.IsZero() && !c.Next.After(slot.At) }
		if slot.At.After(r.Now) || slices.ContainsFunc(cursors, stillToFire) {
			plan[i].PassedOver = "it is not due yet"
		} else {
			plan[i].PassedOver = past.whyPassOver(u.need(slot), run.Params)
		}
	}
	return plan, nil
}

// StartBackfill queues the runs of a plan.
func (s *Scheduler) StartBackfill(tx *store.Tx, version *catalog.Version, request protocol.BackfillRequest, plan []protocol.BackfillSlot, by string) (model.Backfill, error) {
	backfill := model.Backfill{DAG: version.Name, Parallel: min(max(request.Parallel, 1), math.MaxInt32), InOrder: request.InOrder}
	if err := tx.AddBackfill(&backfill); err != nil {
		return backfill, err
	}
	for _, slot := range plan {
		if slot.PassedOver != "" {
			continue
		}
		slot.Run.Backfill, slot.Run.StartedBy = backfill.ID, by
		if _, err := s.Enqueue(tx, version, slot.Run); err != nil {
			return backfill, err
		}
	}
	return backfill, s.admit(tx, version.Name)
}

// CancelBackfill cancels every run of a backfill that has not ended.
func (s *Scheduler) CancelBackfill(tx *store.Tx, backfill model.Backfill, reason string) error {
	if err := dropLine(tx, backfill, 0, model.Outcome{State: model.Cancelled, Reason: reason}); err != nil {
		return err
	}
	admitted, err := tx.AdmittedRuns(backfill.DAG)
	if err != nil {
		return err
	}
	for _, run := range admitted {
		if run.Backfill != backfill.ID {
			continue
		}
		if err := s.Cancel(tx, run.ID, reason); err != nil {
			return err
		}
	}
	return nil
}
