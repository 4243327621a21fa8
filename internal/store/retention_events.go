package store

import (
	"errors"

	"github.com/rota/rota/internal/model"
)

// ExpiredEvents lists the IDs, from after on, of the events from before t that are still whole, and started no run that is still kept.
func (r *Reader) ExpiredEvents(t model.Time, after int64, limit int) ([]int64, error) {
	return all[int64](r, `SELECT id FROM events WHERE NOT payload_dropped AND id > ? AND id < ?
		AND NOT EXISTS (SELECT 1 FROM runs WHERE event_id <> 0 AND event_id = events.id) ORDER BY id LIMIT ?`, after, t.UnixMicro(), limit)
}

// VersionsOpenBefore lists the versions of the open runs that were created before t.
func (r *Reader) VersionsOpenBefore(t model.Time) ([]int64, error) {
	return all[int64](r, `SELECT DISTINCT version_id FROM runs WHERE state IN ('queued', 'running') AND seq < ?`, t.UnixMicro())
}

// NextEventsOfOpenRuns lists what EventSince finds for each open run of a version that was created before t.
func (r *Reader) NextEventsOfOpenRuns(name string, version int64, t model.Time) ([]int64, error) {
	return all[int64](r, `SELECT DISTINCT COALESCE((SELECT id FROM events WHERE name = ? AND received_at >= runs.created_at AND id <> runs.event_id
		ORDER BY received_at, id LIMIT 1), 0) FROM runs WHERE state IN ('queued', 'running') AND seq < ? AND version_id = ?`, name, t.UnixMicro(), version)
}

// ExpireEvents deletes events. Of one that came with a key it keeps that, or sending it again would start its runs again.
func (tx *Tx) ExpireEvents(ids []int64) error {
	if len(ids) == 0 { // The conditions would match every event.
		return nil
	}
	deletion := conditions{query: `DELETE FROM events WHERE NOT keyed`}
	update := conditions{query: `UPDATE events SET payload = '', payload_dropped = TRUE WHERE keyed`}
	among(&deletion, "id", ids)
	among(&update, "id", ids)
	return errors.Join(tx.exec(deletion.query, deletion.args...), tx.exec(update.query, update.args...))
}
