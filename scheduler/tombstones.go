package scheduler

import (
	"crypto/sha256"
	"fmt"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// NoteDeletion leaves a tombstone for a run that retention deletes, so that waits and backfills count its slot as before.
// Tombstones are kept for ever, so runs share them: a DAG that runs each second, and succeeds, leaves one a day.
func (s *Scheduler) NoteDeletion(tx *store.Tx, run model.Run) error {
	if isRecord(run.State) {
		return nil
	}
	tombstone, err := s.summary(tx.Reader, run)
	switch {
	case err != nil:
	case bySchedule(run.Cause) && run.Generation == 1:
		err = joinStreak(tx, &tombstone)
	default:
		tombstone.TombstoneKey, err = s.tombstoneKey(tx.Reader, tombstone)
	}
	if err != nil || tombstone.TombstoneKey == "" {
		return err
	}
	return tx.SaveTombstone(tombstone)
}

// joinStreak takes over the interval of the trigger's run before, if that ended alike. A slot that is only covered
// yields to any run of its own, as its scheduled run did by being the oldest.
func joinStreak(tx *store.Tx, t *model.RunSummary) error {
	key := func(slot model.Time) string { return fmt.Sprintf("streak %s %d", t.TriggerKey, slot.Unix()) }
	t.TombstoneKey = key(t.ScheduledAt)
	before, found, err := tx.Tombstone(t.DAG, t.Date, key(t.IntervalStart))
	if err != nil || !found || before.State != t.State {
		return err
	}
	t.IntervalStart = before.IntervalStart
	return tx.DeleteTombstone(before)
}

// tombstoneKey is the same for runs of a date that stand for the same slot, and empty for one that stands for none.
func (s *Scheduler) tombstoneKey(r *store.Reader, run model.RunSummary) (string, error) {
	u, err := s.upstream(r, run.DAG)
	if err != nil {
		return "", err
	}
	key := func(relation string, slot model.Time) string {
		params := sha256.Sum256(fmt.Appendf(nil, "%+q", run.Params))
		return fmt.Sprintf("%s %d %x", relation, slot.Unix(), params[:8])
	}
	hasSlots, byHand := len(u.timetables) > 0, run.Cause == model.ByHand
	onSlot := len(listSlots(orDaily(u.timetables), between(justBefore(run.ScheduledAt.Time), run.ScheduledAt.Time), 1)) > 0
	switch {
	case run.Cause == model.ByBackfill, bySchedule(run.Cause), onSlot && byHand:
		return key("at", run.ScheduledAt), nil
	case len(run.Overrides) > 0:
		return "", nil
	case !hasSlots:
		return "date", nil
	case onSlot:
		return key("at", run.ScheduledAt), nil
	case byHand:
		return key("after", run.IntervalStart), nil
	}
	return "", nil
}
