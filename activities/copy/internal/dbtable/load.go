package dbtable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// Load says what to put in a table.
type Load struct {
	Rows table.Reader
	// Columns are those of the table to fill, and Sources the index of each in a row.
	Columns []table.Column
	Sources []int
	// Convert takes an index of Columns.
	Convert func(v table.Value, column int) (table.Value, error)
	// With a Key, a row updates the one that has the same key, and the last of several wins.
	Key []string
	// Reject is given the bad rows, in order, and the load goes on unless it fails. If it is nil, the first is the load's error.
	Reject func(*table.BadRow) error
}

// A loader is one Load under way.
type loader struct {
	*Table
	Load
	names []string
	// rows gives each row as one value, in the form in which it is sent. The source's values follow, if Reject needs them.
	rows   table.Reader
	loaded int64
	// keyColumns gives the columns of a constraint or a unique index, by its name.
	keyColumns map[string]string
	saved      bool
}

// Fill loads the rows, and returns how many the table took.
func (t *Table) Fill(ctx context.Context, load Load) (int64, error) {
	l := &loader{Table: t, Load: load, names: table.Names(load.Columns)}
	fill := map[script.Dialect]func(context.Context) error{script.Postgres: l.fillPostgres, script.MySQL: l.fillMySQL, script.SQLite: l.fillSQLite}
	err := fill[t.session.Dialect](ctx)
	return l.loaded, err
}

// An encoder appends the value of one of the load's columns to a row.
type encoder func(row []byte, v table.Value, column int) ([]byte, error)

// start has the rows converted and encoded on another goroutine, while this one sends them.
func (l *loader) start(encode encoder) (stop func()) {
	rows := table.Prefetch(&encoded{Reader: l.Rows, load: &l.Load, encode: encode})
	l.rows = rows
	return rows.Close
}

type encoded struct {
	table.Reader
	load   *Load
	encode encoder
	data   []byte
	row    []table.Value
	arena  table.Arena
}

func (e *encoded) Columns() []table.Column {
	if e.load.Reject == nil {
		return make([]table.Column, 1)
	}
	return append(make([]table.Column, 1), e.Reader.Columns()...)
}

func (e *encoded) Read() ([]table.Value, error) {
	row, err := e.Reader.Read()
	if err != nil {
		return nil, err
	}
	data := e.data[:0]
	for i, source := range e.load.Sources {
		v, err := e.load.Convert(row[source], i)
		if err != nil {
			return nil, table.Refuse(e.Place(), row, err)
		}
		if data, err = e.encode(data, v, i); err != nil {
			return nil, table.Refuse(e.Place(), row, fmt.Errorf("column %q: %s %w", e.load.Columns[i].Name, v, err))
		}
	}
	e.data, e.row = data, append(e.row[:0], table.Value{Kind: table.Binary, Text: e.arena.Text(data)})
	if e.load.Reject != nil {
		e.row = append(e.row, row...)
	}
	return e.row, nil
}

// A chunk is rows that are sent together, and kept until the database has taken them.
type chunk struct {
	data []byte
	// starts has the offset in data of each row, and then that of its end.
	starts []int
	places places
	// values are the source's, if Reject needs them.
	values []table.Value
	// bad are the rows that were refused before they came here.
	bad []earlyReject
}

type earlyReject struct {
	row *table.BadRow
	// before is the index of the good row that follows it.
	before int
}

func (c *chunk) count() int { return len(c.starts) - 1 }

func (c *chunk) slice(from, to int) []byte { return c.data[c.starts[from]:c.starts[to]] }

// A chunk is large enough for its round trips to cost little. The first are smaller, so that the database starts early.
const firstChunkBytes, chunkBytes, chunkValues, chunkRejects = 128 << 10, 2 << 20, 1 << 18, 1000

// gather fills the chunk anew. Its rows come before the error.
func (l *loader) gather(c *chunk, size int) error {
	*c = chunk{data: c.data[:0], starts: append(c.starts[:0], 0), values: c.values[:0]}
	for len(c.data) < size && len(c.values) < chunkValues && len(c.bad) < chunkRejects {
		row, err := l.rows.Read()
		if err == nil {
			c.data = append(c.data, row[0].Text...)
			c.starts, c.values = append(c.starts, len(c.data)), append(c.values, row[1:]...)
			c.places.add(l.rows.Place())
		} else if bad, ok := errors.AsType[*table.BadRow](err); ok && l.Reject != nil {
			c.bad = append(c.bad, earlyReject{bad, c.count()})
		} else {
			return err
		}
	}
	return nil
}

func (l *loader) eachChunk(send func(*chunk) error) error {
	var c chunk
	for size := firstChunkBytes; ; size = min(2*size, chunkBytes) {
		readErr := l.gather(&c, size)
		l.loaded += int64(c.count())
		if err := send(&c); err != nil {
			return err
		}
		if err := l.rejectEarly(&c, c.count()); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (l *loader) rejectEarly(c *chunk, upTo int) error {
	for ; len(c.bad) > 0 && c.bad[0].before <= upTo; c.bad = c.bad[1:] {
		if err := l.Reject(c.bad[0].row); err != nil {
			return err
		}
	}
	return nil
}

// reject leaves out a row that the database has refused.
func (l *loader) reject(c *chunk, row int, why error) error {
	width := len(c.values) / max(c.count(), 1)
	bad := table.Refuse(c.places.of(row), c.values[row*width:][:width], why)
	if l.Reject == nil {
		return bad
	}
	if err := l.rejectEarly(c, row); err != nil {
		return err
	}
	l.loaded--
	return l.Reject(bad)
}

// sift tries to load a range of the chunk's rows and, if one is refused, ever smaller parts, until each bad row is alone.
// A try that fails must leave nothing behind.
func (l *loader) sift(c *chunk, from, to int, try func(from, to int) error) error {
	if from == to {
		return nil
	}
	err := try(from, to)
	refused := l.refusal(err)
	if refused == nil {
		return err
	}
	if to-from == 1 {
		return l.reject(c, from, refused)
	}
	cuts := []int{from, (from + to) / 2, to}
	if named := from + refused.row - 1; from <= named && named < to {
		cuts = slices.Compact([]int{from, named, named + 1, (named + 1 + to) / 2, to})
	}
	for i := range len(cuts) - 1 {
		if err := l.sift(c, cuts[i], cuts[i+1], try); err != nil {
			return err
		}
	}
	return nil
}

var errNotUndone = errors.New("the transaction has ended")

// undoable takes back what do has done, if it fails, and keeps the transaction.
func (l *loader) undoable(ctx context.Context, do func() error) error {
	mark := "SAVEPOINT rota_rows"
	if l.saved && l.session.Dialect != script.MySQL { // The others nest savepoints of one name.
		mark = "RELEASE rota_rows; " + mark
	}
	if _, err := l.session.Exec(ctx, mark); err != nil {
		return err
	}
	l.saved = true
	failure := do()
	if failure == nil {
		return nil
	}
	if _, err := l.session.Exec(ctx, "ROLLBACK TO SAVEPOINT rota_rows"); err != nil {
		return fmt.Errorf("%w: %w", errNotUndone, failure)
	}
	return failure
}
