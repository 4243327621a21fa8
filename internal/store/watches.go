package store

import (
	"time"

	"github.com/rota/rota/internal/model"
)

var deadlines = newTable[model.Deadline]("deadlines", "run_id")

// SaveDeadline adds or replaces a run's deadline.
func (tx *Tx) SaveDeadline(deadline model.Deadline) error { return deadlines.save(tx, deadline) }

// DeleteDeadline drops a run's deadline.
func (tx *Tx) DeleteDeadline(run string) error {
	return tx.exec(`DELETE FROM deadlines WHERE run_id = ?`, run)
}

// MeetDeadline drops the deadline of a run that has just succeeded, unless it has passed.
func (tx *Tx) MeetDeadline(run string) error {
	return tx.exec(`DELETE FROM deadlines WHERE run_id = ? AND due_at >= ?`, run, model.At(tx.Now))
}

// PassedDeadlines lists the oldest deadlines that have passed.
func (r *Reader) PassedDeadlines(limit int) ([]model.Deadline, error) {
	return all[model.Deadline](r, `SELECT * FROM deadlines WHERE due_at < ? ORDER BY due_at LIMIT ?`, model.At(r.Now), limit)
}

const succeededBy = ` FROM runs WHERE state = 'succeeded' AND dag = ? AND ended_at <= ?`

// SlotSucceeded reports whether a run with the slot and parameters of this one had succeeded by t.
// Masked parameters can look alike and differ, so a run that has any stands for no other.
// Nor does one event's run stand for another's, which shares its slot only by coming in the same second.
func (r *Reader) SlotSucceeded(run model.Run, t model.Time) (bool, error) {
	n, err := count(r, `SELECT COUNT(*)`+succeededBy+` AND scheduled_at = ? AND (id = ? OR params = ? AND sealed_params IS NULL AND event_id = ?)`,
		run.DAG, t, run.ScheduledAt, run.ID, run.Params, run.EventID)
	return n > 0, err
}

// SlotsMadeUp counts the slots of a missed record, up to last, for which a run outside the schedule had succeeded by t.
func (r *Reader) SlotsMadeUp(record model.Run, last, t model.Time) (int, error) {
	return count(r, `SELECT COUNT(DISTINCT scheduled_at)`+succeededBy+` AND scheduled_at >= ? AND scheduled_at <= ? AND trigger_key = ''`,
		record.DAG, t, record.ScheduledAt, last)
}

// RunAfterGap finds the run of a missed record's trigger for the next slot.
func (r *Reader) RunAfterGap(record model.Run) (model.Run, bool, error) {
	return first[model.Run](r, `SELECT * FROM runs WHERE trigger_key <> '' AND dag = ? AND trigger_key = ? AND scheduled_at > ?
		ORDER BY scheduled_at LIMIT 1`, record.DAG, record.TriggerKey, record.LastSlot)
}

// LastActivity finds the newest entry in which a step began to wait or to run.
func (r *Reader) LastActivity(run, step string) (model.Entry, bool, error) {
	return first[model.Entry](r, `SELECT * FROM entries WHERE run_id = ? AND step = ? AND state IN ('waiting', 'running')
		ORDER BY seq DESC LIMIT 1`, run, step)
}

// NoteTrouble remembers that a channel is to hear of it when a DAG succeeds for this slot or a later one.
func (tx *Tx) NoteTrouble(dag, channel string, slot model.Time) error {
	tx.lockDAG(dag)
	return tx.exec(`INSERT INTO troubles (dag, channel, slot) VALUES (?, ?, ?)
		ON CONFLICT (dag, channel) DO UPDATE SET slot = excluded.slot WHERE troubles.slot < excluded.slot`, dag, channel, slot)
}

// EndTroubles forgets the troubles that a DAG's success for a slot ends, and returns their channels.
func (tx *Tx) EndTroubles(dag string, slot model.Time) ([]string, error) {
	return all[string](tx.lockDAG(dag), deleteTroubles+` RETURNING channel`, dag, slot)
}

const deleteTroubles = `DELETE FROM troubles WHERE dag = ? AND slot <= ?`

// ForgetTroubles is EndTroubles for a caller that tells no channel, and so need not wait for an answer.
func (tx *Tx) ForgetTroubles(dag string, slot model.Time) error {
	return tx.exec(deleteTroubles, dag, slot)
}

// UnreportedWorkers lists the workers whose present silence, however short, has not been reported.
func (r *Reader) UnreportedWorkers() ([]model.Worker, error) {
	return all[model.Worker](r, `SELECT * FROM workers w WHERE NOT EXISTS (
		SELECT 1 FROM lost_workers l WHERE l.worker_group = w.worker_group AND l.name = w.name AND l.seen_at = w.seen_at)`)
}

// ClaimLostWorker reports whether the caller is the first to report a worker's silence, and the silence still lasts.
func (tx *Tx) ClaimLostWorker(w model.Worker) (bool, error) {
	return tx.changes(`INSERT INTO lost_workers (worker_group, name, seen_at)
		SELECT worker_group, name, seen_at FROM workers WHERE worker_group = ? AND name = ? AND seen_at = ?
		ON CONFLICT (worker_group, name) DO UPDATE SET seen_at = excluded.seen_at WHERE lost_workers.seen_at <> excluded.seen_at`,
		w.Group, w.Name, w.SeenAt)
}

// PruneLostWorkers drops the reports of workers last seen before t that have since been forgotten.
func (tx *Tx) PruneLostWorkers(t time.Time) error {
	return tx.exec(`DELETE FROM lost_workers WHERE seen_at < ? AND NOT EXISTS (
		SELECT 1 FROM workers w WHERE w.worker_group = lost_workers.worker_group AND w.name = lost_workers.name)`, model.At(t))
}

// AlertingDAGs lists the ID and groups of the live version of each DAG that names a channel.
func (r *Reader) AlertingDAGs() ([]model.Version, error) {
	return all[model.Version](r, `SELECT v.id, v.worker_groups FROM definitions d JOIN versions v ON v.id = d.version_id
		WHERE d.kind = 'dag' AND d.name IN (SELECT dag FROM mentions WHERE kind = 'channel') ORDER BY d.name`)
}
