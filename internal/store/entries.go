package store

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/internal/model"
)

var entries = newTable[model.Entry]("entries", "run_id", "seq")

// AddEntry appends to a run's log.
func (tx *Tx) AddEntry(entry model.Entry) error {
	entry.At = model.At(tx.Now)
	tx.lockRun(entry.RunID)
	tx.tellWatchers(entry.RunID, true)
	values := entries.values(entry)
	values[1] = entry.RunID
	return tx.exec(appendEntry, values...)
}

// appendEntry numbers the entry itself, in the second column, to save a round trip.
var appendEntry = strings.Replace(entries.insert, "(?, ?", "(?, (SELECT COALESCE(MAX(seq), 0) + 1 FROM entries WHERE run_id = ?)", 1)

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

// AddOutput is AddEntry for output. It drops what the attempt has written that is now neither in the head nor in the tail.
func (tx *Tx) AddOutput(entry model.Entry, output Output) error {
	if entry.Output = output.Raw; output.compressed != nil {
		entry.Output, entry.RawSize = output.compressed, len(output.Raw)
	}
	if err := tx.AddEntry(entry); err != nil {
		return err
	}
	return tx.trimOutput(entry, entry.Offset+int64(len(output.Raw))-model.LogTail)
}

func (tx *Tx) trimOutput(entry model.Entry, tailStart int64) error {
	if tailStart <= model.LogHead {
		return nil
	}
	return tx.exec(`DELETE FROM entries WHERE run_id = ? AND step = ? AND part = ? AND attempt = ?
		AND byte_offset >= `+strconv.Itoa(model.LogHead)+ // A literal, to match the index.
		` AND byte_offset + CASE raw_size WHEN 0 THEN LENGTH(output) ELSE raw_size END <= ?`,
		entry.RunID, entry.Step, entry.Part, entry.Attempt, tailStart)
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
	if filter.Before != 0 {
		defer func() { slices.Reverse(page) }()
	}
	const overhead = 100
	page = []model.Entry{}
	// With no limit, PostgreSQL would send the rest of the log for each page.
	for room, p := filter.MaxBytes, newPager(); ; p.aimAt(max(room, 0)) {
		rows, err := r.nextEntries(run, filter, p.rows)
		if err != nil {
			return nil, false, err
		}
		for _, entry := range rows {
			if room <= 0 {
				return page, true, nil
			}
			decompress(&entry)
			size := overhead + len(entry.Output) + len(entry.Reason)
			page, room = append(page, entry), room-size
			if p.saw(size); filter.Before != 0 {
				filter.Before = entry.Seq
			} else {
				filter.After = entry.Seq
			}
		}
		if len(rows) < p.rows {
			return page, false, nil
		}
	}
}

func (r *Reader) nextEntries(run string, filter EntryFilter, limit int) ([]model.Entry, error) {
	where, order := conditions{`SELECT * FROM entries WHERE run_id = ? AND seq > ?`, []any{run, filter.After}}, "seq"
	where.add(filter.Step != "", "step = ?", filter.Step)
	where.add(filter.Part != nil, "part = ?", filter.Part)
	where.add(filter.Attempt != 0, "attempt = ?", filter.Attempt)
	if where.add(filter.Before != 0, "seq < ?", filter.Before); filter.Before != 0 {
		order = "seq DESC"
	}
	return limited[model.Entry](r, where, order, limit)
}
