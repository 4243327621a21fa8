package store

import (
	"strconv"

	"github.com/rota/rota/internal/model"
)

var backfills = newTable[model.Backfill]("backfills", "id")

// AddBackfill inserts a backfill and fills in its ID.
func (tx *Tx) AddBackfill(backfill *model.Backfill) error {
	// No run's ID has a colon, so commands can take either.
	backfill.ID, backfill.CreatedAt = "backfill:"+strconv.FormatInt(tx.NewID(), 36), model.At(tx.Now)
	return backfills.add(tx, *backfill)
}

// Backfill reads one backfill.
func (r *Reader) Backfill(id string) (model.Backfill, error) {
	return one[model.Backfill](r, "backfill "+strconv.Quote(id), `SELECT * FROM backfills WHERE id = ?`, id)
}

// BackfillsInLine lists a DAG's backfills that have runs waiting for admission, oldest first.
func (r *Reader) BackfillsInLine(dag string) ([]model.Backfill, error) {
	return all[model.Backfill](r.lockDAG(dag), `SELECT * FROM backfills b WHERE dag = ? AND EXISTS
		(SELECT 1 FROM runs WHERE state = 'queued' AND NOT admitted AND dag = b.dag AND backfill = b.id) ORDER BY created_at, id`, dag)
}

// BackfillStates counts a backfill's runs in each state.
func (r *Reader) BackfillStates(id string) (map[model.State]int, error) {
	return tally[model.State](r, `SELECT state AS name, COUNT(*) AS total FROM runs WHERE backfill <> '' AND backfill = ? GROUP BY state`, id)
}
