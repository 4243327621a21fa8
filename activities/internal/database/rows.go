package database

import (
	"cmp"
	"context"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// Rows streams a query's result. It is a table.Reader.
type Rows struct {
	cursor       cursor
	columns      []table.Column
	row          []table.Value
	count        int64
	cancel, stop func()
	// finished is set once the cursor has given its last row or an error.
	finished atomic.Bool
	closed   bool
	// toInstant reads the text of MySQL's TIMESTAMP values, and atEnd runs after the last row. Each may be nil.
	toInstant func(string) table.Value
	atEnd     func() error
}

// A cursor is an open result.
type cursor interface {
	// read fills the row, and returns false after the last one or with an error.
	read(row []table.Value) (bool, error)
	close()
}

// Query runs a statement. One that gives no result has no columns.
func (s *Session) Query(ctx context.Context, query string, args ...any) (*Rows, error) {
	return s.query(ctx, false, query, args)
}

// Run is Query for a parsed statement. In a script, MySQL's TIMESTAMP values need AddOffsets.
func (s *Session) Run(ctx context.Context, statement script.Statement) (*Rows, error) {
	statement, err := s.bindTimes(ctx, statement)
	if err != nil {
		return nil, err
	}
	if s.Dialect == script.MySQL && s.purpose == Extract {
		return s.extractMySQL(ctx, statement)
	}
	return s.runBound(ctx, statement)
}

// RunLast is Run for a result that may be large. The session is of no use afterwards.
func (s *Session) RunLast(ctx context.Context, statement script.Statement) (*Rows, error) {
	if s.extractURL == "" {
		return s.Run(ctx, statement)
	}
	statement, err := s.bindTimes(ctx, statement)
	if err != nil {
		return nil, err
	}
	return s.extractPostgres(ctx, statement)
}

func (s *Session) runBound(ctx context.Context, statement script.Statement) (*Rows, error) {
	// MySQL sends all the digits of a FLOAT only if a SELECT is prepared.
	rows, err := s.query(ctx, s.Dialect == script.MySQL && statement.Selects(), statement.SQL, statement.Args)
	if err == nil {
		rows.atEnd = func() error { return s.checkOffsetsKept(ctx) }
	}
	return rows, err
}

func (s *Session) query(ctx context.Context, prepare bool, query string, args []any) (*Rows, error) {
	return s.newRows(ctx, func(ctx context.Context) (cursor, []table.Column, error) {
		if s.Dialect == script.SQLite {
			return s.querySQLite(ctx, query, args)
		}
		return s.queryDriver(ctx, prepare, query, args)
	})
}

func (s *Session) newRows(ctx context.Context, open func(context.Context) (cursor, []table.Column, error)) (_ *Rows, err error) {
	r := &Rows{}
	ctx, r.cancel = context.WithCancel(ctx)
	r.cursor, r.columns, err = open(ctx)
	if err != nil {
		r.cancel()
		return nil, Explain(err)
	}
	r.row = make([]table.Value, len(r.columns))
	r.stop = sync.OnceFunc(func() { r.cancel(); s.interrupt() })
	return r, nil
}

// Texts runs a query of the catalog, and returns its rows as text. NULL is empty.
func (s *Session) Texts(ctx context.Context, query string, args ...any) (texts [][]string, err error) {
	rows, err := s.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	err = table.Each(rows, func(row []table.Value) error {
		line := make([]string, len(row))
		for i, v := range row {
			line[i] = v.Text
		}
		texts = append(texts, line)
		return nil
	})
	return texts, err
}

// Columns describes the result.
func (r *Rows) Columns() []table.Column { return r.columns }

// Place counts rows from 1.
func (r *Rows) Place() table.Place { return table.Row(r.count) }

// Read returns the next row, or io.EOF.
func (r *Rows) Read() ([]table.Value, error) {
	ok, err := r.cursor.read(r.row)
	if ok {
		r.count++
		r.readInstants()
		return r.row, nil
	}
	if r.finished.Store(true); err != nil {
		return nil, Explain(err)
	}
	if r.atEnd != nil {
		return nil, cmp.Or(r.atEnd(), io.EOF)
	}
	return nil, io.EOF
}

func (r *Rows) readInstants() {
	if r.toInstant == nil {
		return
	}
	for i := range r.columns {
		if r.columns[i].Kind == table.Instant && r.row[i].Kind != table.Null {
			r.row[i] = r.toInstant(r.row[i].Text)
		}
	}
}

// Stop before the last row stops the query, and spoils the session: a driver would read all the rest.
// It may be called while another goroutine reads.
func (r *Rows) Stop() {
	if !r.finished.Load() {
		r.stop()
	}
}

// Close stops the query too. It may be called again.
func (r *Rows) Close() {
	if !r.closed {
		r.closed = true
		r.Stop()
		r.cursor.close()
		r.cancel()
	}
}

// Native is a Type's Native for the name of a type in one kind of database.
func Native(dialect script.Dialect, name string) string { return nativePrefixes[dialect] + name }

// NativeName undoes Native, if the type is of that kind of database.
func NativeName(dialect script.Dialect, t table.Type) (name string, ok bool) {
	return strings.CutPrefix(t.Native, nativePrefixes[dialect])
}

var nativePrefixes = map[script.Dialect]string{script.Postgres: "postgres ", script.MySQL: "mysql ", script.SQLite: "sqlite "}
