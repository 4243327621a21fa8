package store

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/rota/rota/internal/model"
)

var entries = newTable[model.Entry]("entries", "run_id", "seq")

// AddEntry appends to a run's log.
func (tx *Tx) AddEntry(entry model.Entry) error {
	last, _, err := first[int64](tx.Reader, `SELECT seq FROM entries WHERE run_id = ? ORDER BY seq DESC LIMIT 1`, entry.RunID)
	if err != nil {
		return err
	}
	entry.Seq, entry.At = last+1, model.At(tx.Now)
	tx.tellWatchers(entry.RunID, true)
	return entries.add(tx, entry)
}

// LogAttempt puts an attempt's state in its run's log.
func (tx *Tx) LogAttempt(a model.Attempt) error {
	entry := model.Entry{RunID: a.RunID, Step: a.Step, Part: a.Position(), Attempt: a.Number, State: a.State, Reason: a.Reason}
	if a.Phase == model.Parked {
		entry.Called = a.Called()
	}
	return tx.AddEntry(entry)
}

// LogTail gives at most the last bytes of an attempt's output.
func (r *Reader) LogTail(a model.Attempt, most int) ([]byte, error) {
	if a.LogEnd == 0 {
		return nil, nil
	}
	page, _, err := r.Entries(a.RunID, EntryFilter{Step: a.Step, Part: new(a.Position()), Attempt: a.Number, Before: math.MaxInt64, MaxBytes: 4 * most})
	var tail []byte
	for _, entry := range page {
		tail = append(tail, entry.Output...)
	}
	tail = tail[max(0, len(tail)-most):]
	// A line that has been cut may start with half a secret, which no mask would find.
	if _, whole, _ := bytes.Cut(tail, []byte("\n")); a.LogEnd > int64(len(tail)) && len(whole) > 0 {
		tail = whole
	}
	return tail, err
}

// TrimOutput drops the output of newest's attempt that is neither in the head nor in the tail.
func (tx *Tx) TrimOutput(newest model.Entry) error {
	tailStart := newest.Offset + int64(len(newest.Output)) - model.LogTail
	if tailStart <= model.LogHead {
		return nil
	}
	return tx.exec(`DELETE FROM entries WHERE run_id = ? AND step = ? AND part = ? AND attempt = ?
		AND byte_offset >= `+strconv.Itoa(model.LogHead)+` AND byte_offset + LENGTH(output) <= ?`, // A literal, to match the index.
		newest.RunID, newest.Step, newest.Part, newest.Attempt, tailStart)
}

// EntryFilter picks a page of a run's log. Its zero fields match everything.
type EntryFilter struct {
	Step    string
	Part    *int
	Attempt int
	After   int64
	// Before, if set, reads backwards from there: the page is the last entries before it.
	Before   int64
	MaxBytes int
}

// Entries reads a page of about filter.MaxBytes, oldest first. It reports whether it stopped early.
func (r *Reader) Entries(run string, filter EntryFilter) (page []model.Entry, more bool, err error) {
	where := conditions{`SELECT * FROM entries WHERE run_id = ? AND seq > ?`, []any{run, filter.After}}
	where.add(filter.Step != "", "step = ?", filter.Step)
	where.add(filter.Part != nil, "part = ?", filter.Part)
	where.add(filter.Attempt != 0, "attempt = ?", filter.Attempt)
	where.add(filter.Before != 0, "seq < ?", filter.Before)
	query, args, maxBytes := where.query+` ORDER BY seq`, where.args, filter.MaxBytes
	if filter.Before != 0 {
		query += ` DESC`
		defer func() { slices.Reverse(page) }()
	}
	statement, err := r.statements.prepare(r.ctx, query)
	if err != nil {
		return nil, false, err
	}
	rows, err := statement.QueryxContext(r.ctx, args...)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = rows.Close() }()

	const overhead = 100
	page = []model.Entry{}
	for size := 0; rows.Next(); {
		if size >= maxBytes {
			return page, true, nil
		}
		var entry model.Entry
		if err := rows.StructScan(&entry); err != nil {
			return nil, false, err
		}
		page, size = append(page, entry), size+overhead+len(entry.Output)+len(entry.Reason)
	}
	return page, false, rows.Err()
}
