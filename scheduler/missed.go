package scheduler

import (
	"fmt"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// recordMissed stores a gap as one row, or as several around slots that ran while the clock was ahead.
func (s *Scheduler) recordMissed(tx *store.Tx, a *activeTrigger, gap Gap, why string) error {
	taken, err := tx.SlotsTaken(a.cursor.DAG, a.cursor.TriggerKey, gap.First, gap.Last)
	if err != nil {
		return err
	}
	for _, part := range a.timetable.around(gap, taken) {
		record := a.timetable.slot(part.First).Run(model.BySchedule)
		record.TriggerKey = a.cursor.TriggerKey
		describeGap(&record, part, why)
		if _, err := s.Record(tx, a.dag.Version, record, model.Missed, record.Reason); err != nil {
			return err
		}
		tx.AfterCommit(func() { s.log.Warn(record.Reason, "dag", a.dag.Name) })
	}
	return nil
}

// around gives what is left of a gap without some of its slots, which are sorted.
func (t Timetable) around(gap Gap, taken []model.Time) []Gap {
	if len(taken) == 0 {
		return []Gap{gap}
	}
	var parts []Gap
	first, more := gap.First, true
	for _, slot := range taken {
		if more && first.Before(slot.Time) {
			parts = append(parts, *t.gap(first, t.slot(slot.Time).From))
		}
		first, more = t.Next(slot.Time)
	}
	if more && !first.After(gap.Last) {
		parts = append(parts, *t.gap(first, gap.Last))
	}
	return parts
}

// missedAhead lists a trigger's records of missed slots that, by the clock, are still to come.
func missedAhead(tx *store.Tx, cursor model.Cursor) ([]model.Run, error) {
	return tx.MissedSince(cursor.DAG, cursor.TriggerKey, tx.Now.Add(time.Millisecond))
}

// takeBack cuts records of missed slots off at now, so that the slots still to come can run.
func takeBack(tx *store.Tx, t Timetable, records []model.Run) (err error) {
	for _, record := range records {
		if last, ok := t.Previous(tx.Now.Add(time.Nanosecond)); ok && !last.Before(record.ScheduledAt.Time) {
			describeGap(&record, *t.gap(record.ScheduledAt.Time, last), "the clock was wrongly set ahead at the time")
			err = tx.SaveRun(record)
		} else {
			err = tx.DeleteRecord(record.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func misfireReason(trigger dag.Trigger, whyLate string) string {
	late := whyLate + "; "
	switch trigger.Misfire {
	case dag.MisfireOnce:
		return late + "one catch-up run covers the gap (misfire: once)"
	case dag.MisfireLatest:
		return late + "only the newest missed slot runs (misfire: latest)"
	case dag.MisfireAll:
		return late + fmt.Sprintf("at most the newest %d missed slots run (max_catchup)", trigger.MaxCatchup)
	default:
		return late + "missed slots do not run (misfire: skip)"
	}
}

func describeGap(record *model.Run, gap Gap, why string) {
	record.Slots, record.LastSlot, record.IntervalEnd = gap.Count, model.At(gap.Last), model.At(gap.Last)
	switch until := model.Stamp(gap.Last.UTC()); gap.Count {
	case 0:
		record.Reason = fmt.Sprintf("missed over %d slots, until %s: %s", maxCounted, until, why)
	case 1:
		record.Reason = "missed 1 slot: " + why
	default:
		record.Reason = fmt.Sprintf("missed %d slots, until %s: %s", gap.Count, until, why)
	}
}
