package store

import (
	"github.com/rota/rota/internal/model"
)

// AwaitedListings lists the definitions whose files have vanished, and may yet return, the latest first.
func (r *Reader) AwaitedListings() ([]model.Listing, error) {
	return all[model.Listing](r, selectListing+` WHERE d.awaited ORDER BY d.vanished_at DESC`)
}

// AwaitedSince lists the awaited definitions whose files vanished before t.
func (r *Reader) AwaitedSince(t model.Time) ([]model.Definition, error) {
	return all[model.Definition](r, `SELECT * FROM definitions WHERE awaited AND vanished_at < ?`, t)
}

// KeepEventMentions forgets all that a DAG names, but for events.
func (tx *Tx) KeepEventMentions(dag string) error {
	return tx.exec(`DELETE FROM mentions WHERE dag = ? AND kind <> ?`, dag, model.EventKind)
}

const inAnyLine = ` WHERE state = 'queued' AND NOT admitted AND dag = ?`

// RunsInAnyLine lists a DAG's runs that wait for admission, those of backfills included, oldest first.
func (r *Reader) RunsInAnyLine(dag string) ([]model.Run, error) {
	return runs.list(r.lockDAG(dag), `SELECT * FROM runs`+inAnyLine+` ORDER BY seq`+r.forUpdate(), dag)
}

// ExplainLines gives all of those one reason.
func (tx *Tx) ExplainLines(dag, reason string) error {
	return tx.exec(`UPDATE runs SET reason = ?`+inAnyLine+` AND reason <> ?`, reason, dag, reason)
}

// EventsWithoutRun lists, newest first and with no payloads, the events of a name from t on that gave a DAG no run.
func (r *Reader) EventsWithoutRun(name, dag string, t model.Time, limit int) ([]model.Event, error) {
	return all[model.Event](r, `SELECT id, name, event_key, received_at FROM events WHERE name = ? AND received_at >= ?
		AND NOT EXISTS (SELECT 1 FROM runs WHERE event_id <> 0 AND event_id = events.id AND dag || '' = ?)
		ORDER BY received_at DESC LIMIT ?`, name, t, dag, limit)
}

// FileInForce reports whether a live definition comes from a file of the watched folder.
func (r *Reader) FileInForce(path string) (bool, error) {
	_, found, err := first[model.Listing](r, selectListing+` WHERE d.from_folder AND NOT d.deleted AND v.file = ? LIMIT 1`, path)
	return found, err
}
