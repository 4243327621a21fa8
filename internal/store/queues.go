package store

import "github.com/rota/rota/internal/model"

// QueueBound gives, by cause, no fewer than the runs of a DAG that wait for admission outside backfills.
// Unlike CountQueue, it costs the same however many they are.
func (r *Reader) QueueBound(dag string) (map[model.Cause]int, error) {
	return tally[model.Cause](r.lockDAG(dag), `SELECT cause AS name, runs AS total FROM queue_bounds WHERE dag = ?`, dag)
}

// RaiseQueueBound allows for a run that has begun to wait.
func (tx *Tx) RaiseQueueBound(run model.Run) error {
	tx.lockDAG(run.DAG)
	return tx.exec(`INSERT INTO queue_bounds (dag, cause, runs) VALUES (?, ?, 1)
		ON CONFLICT (dag, cause) DO UPDATE SET runs = queue_bounds.runs + 1`, run.DAG, run.Cause)
}

// CountQueue lowers a DAG's QueueBound to the true numbers, and returns it.
func (tx *Tx) CountQueue(dag string) (map[model.Cause]int, error) {
	if err := tx.exec(`DELETE FROM queue_bounds WHERE dag = ?`, dag); err != nil {
		return nil, err
	}
	return tally[model.Cause](tx.Reader, `INSERT INTO queue_bounds (dag, cause, runs) SELECT dag, cause, COUNT(*)`+inLine+`
		GROUP BY dag, cause RETURNING cause AS name, runs AS total`, dag, "")
}
