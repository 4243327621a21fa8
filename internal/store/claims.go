package store

import "github.com/rota/rota/internal/model"

// Claims lists the attempts that a worker's present process has claimed and not ended.
func (r *Reader) Claims(group, worker string) ([]model.Claim, error) {
	return all[model.Claim](r, `SELECT id, placement, started_at, due_at, overdue,
		(SELECT cancel_reason <> '' FROM runs WHERE runs.id = run_id) AS stopping`+
		busy+` AND phase = 'claimed' AND NOT orphaned AND worker_group = ? AND worker = ?`, group, worker)
}

// OrphansDue lists the orphaned attempts whose processes are gone by now.
func (r *Reader) OrphansDue() ([]model.TaskID, error) {
	return all[model.TaskID](r, `SELECT id, placement`+busy+` AND orphaned AND due_at <= ?`, model.At(r.Now))
}

// BusyTasks lists the attempts of a run that hold a place on a worker.
func (r *Reader) BusyTasks(run string) ([]model.Attempt, error) {
	return all[model.Attempt](r, `SELECT id, placement, phase, due_at FROM attempts
		WHERE phase <> 'over' AND run_id = ? AND phase IN ('placed', 'claimed')`, run)
}

// OpenRunsOfWorker lists the open runs of which a worker has ended an attempt since a time.
func (r *Reader) OpenRunsOfWorker(worker string, since model.Time) ([]string, error) {
	return all[string](r, `SELECT id FROM runs WHERE admitted
		AND EXISTS (SELECT 1 FROM attempts WHERE worker <> '' AND worker = ? AND run_id = runs.id AND ended_at >= ?)`, worker, since)
}
