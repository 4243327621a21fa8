package store

import (
	"github.com/rota/rota/internal/model"
)

// Retentions gives, for every DAG that there is or was, its own retention in milliseconds, or 0.
func (r *Reader) Retentions() (map[string]int, error) {
	return tally[string](r, `SELECT d.name, v.retention AS total FROM definitions d JOIN versions v ON v.id = d.version_id WHERE d.kind = 'dag'`)
}

// ExpiredRuns lists a DAG's oldest runs that are wholly before t. It spares the last success of each parameter set,
// and a run that its parent may yet look at: until it ends or, since a retry repairs what it called, succeeds.
func (r *Reader) ExpiredRuns(dag string, t model.Time, except string, limit int) ([]model.Run, error) {
	return runs.list(r.lockDAG(dag), `SELECT * FROM runs expired WHERE dag = ? AND seq < ? AND ended_at < ? AND scheduled_at < ? AND id <> ?
		AND NOT EXISTS (SELECT 1 FROM runs caller WHERE caller.id = expired.parent
			AND (caller.ended_at IS NULL OR expired.cause = 'call' AND caller.state <> 'succeeded'))
		AND NOT EXISTS (SELECT 1 FROM deadlines WHERE run_id = expired.id)
		AND (param_set = '' OR id <> (SELECT id FROM runs WHERE `+withOutputs+` AND dag = expired.dag AND param_set = expired.param_set
			AND scheduled_at <= ? ORDER BY scheduled_at DESC, seq DESC LIMIT 1))
		ORDER BY seq LIMIT ?`+r.forUpdate(), dag, t.UnixMicro(), t, t, except, model.At(r.Now), limit)
}

// DeleteEntries deletes the start of a run's log, and returns how many entries that was.
func (tx *Tx) DeleteEntries(run string, most int) (int, error) {
	return tx.affected(`DELETE FROM entries WHERE run_id = ? AND seq IN
		(SELECT seq FROM entries WHERE run_id = ? ORDER BY seq LIMIT ?)`, run, run, most)
}

// DeleteRun deletes a run whose log is gone.
func (tx *Tx) DeleteRun(run model.Run) error {
	for _, table := range []string{"attempts", "parts", "steps", "used_keys"} {
		if err := tx.exec(`DELETE FROM `+table+` WHERE run_id = ?`, run.ID); err != nil {
			return err
		}
	}
	if err := tx.deleteRunFiles(`run_id = ?`, run.ID); err != nil {
		return err
	}
	if err := tx.exec(`DELETE FROM runs WHERE id = ?`, run.ID); err != nil {
		return err
	}
	if run.Backfill == "" {
		return nil
	}
	return tx.DeleteBackfillIfEmpty(run.Backfill)
}
