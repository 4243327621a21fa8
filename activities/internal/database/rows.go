package database

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// Rows streams a query's result. It is a table.Reader.
type Rows struct {
	session  *Session
	rows     *sql.Rows
	cancel   context.CancelFunc
	columns  []table.Column
	cells    []any
	row      []table.Value
	count    int64
	finished bool
	prepared *sql.Stmt
	// toInstant reads the text of MySQL's TIMESTAMP values, and atEnd runs after the last row. Each may be nil.
	toInstant func(string) table.Value
	atEnd     func() error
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

func (s *Session) runBound(ctx context.Context, statement script.Statement) (*Rows, error) {
	// MySQL sends all the digits of a FLOAT only if a SELECT is prepared.
	rows, err := s.query(ctx, s.Dialect == script.MySQL && statement.Selects(), statement.SQL, statement.Args)
	if err == nil {
		rows.atEnd = func() error { return s.checkOffsetsKept(ctx) }
	}
	return rows, err
}

func (s *Session) query(ctx context.Context, prepare bool, query string, args []any) (*Rows, error) {
	r := &Rows{session: s}
	ctx, r.cancel = context.WithCancel(ctx)
	err := whileBusy(ctx, func() (err error) {
		verbatim := query
		if s.Dialect == script.SQLite {
			if r.columns, verbatim, err = s.describeSQLite(query); err != nil {
				return err
			}
		}
		if !prepare {
			r.rows, err = s.conn.QueryContext(ctx, verbatim, args...) //nolint:rowserrcheck // Read checks it.
		} else if r.prepared, err = s.conn.PrepareContext(ctx, verbatim); err == nil {
			r.rows, err = r.prepared.QueryContext(ctx, args...) //nolint:rowserrcheck // The same.
		}
		return err
	})
	if err != nil {
		r.cancel()
		return nil, Explain(err)
	}
	types, err := r.rows.ColumnTypes()
	if err != nil {
		r.Close()
		return nil, err
	}
	r.row = make([]table.Value, len(types))
	for i, t := range types {
		switch s.Dialect {
		case script.Postgres:
			r.columns = append(r.columns, postgresColumn(t))
		case script.MySQL:
			r.columns = append(r.columns, mysqlColumn(t))
		}
		r.cells = append(r.cells, &cell{s.Dialect, t.DatabaseTypeName(), r.columns[i].Type, &r.row[i]})
	}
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
	if r.rows.Next() {
		r.count++
		return r.row, r.scan()
	}
	r.finished = true
	for r.rows.NextResultSet() { // A procedure can fail after its first result.
	}
	if err := r.rows.Err(); err != nil {
		return nil, Explain(err)
	}
	if r.atEnd != nil {
		return nil, cmp.Or(r.atEnd(), io.EOF)
	}
	return nil, io.EOF
}

func (r *Rows) scan() error {
	if err := r.rows.Scan(r.cells...); err != nil || r.toInstant == nil {
		return err
	}
	for i, v := range r.row {
		if v.Kind != table.Null && isInstant(r.columns[i]) {
			r.row[i] = r.toInstant(v.Text)
		}
	}
	return nil
}

// Close before the last row stops the query, and spoils the session: a driver would read all the rest.
func (r *Rows) Close() {
	if !r.finished {
		r.finished = true
		r.cancel()
		r.session.interrupt()
	}
	r.rows.Close()
	if r.prepared != nil {
		r.prepared.Close()
	}
	r.cancel()
}

// A cell scans what a driver gives into a table.Value.
type cell struct {
	dialect  script.Dialect
	typeName string
	declared table.Type
	into     *table.Value
}

func (c *cell) Scan(source any) error {
	var v table.Value
	switch x := source.(type) {
	case nil:
	case bool:
		v = table.Value{Kind: table.Bool, Text: strconv.FormatBool(x)}
	case int64:
		v = table.Value{Kind: table.Int, Text: strconv.FormatInt(x, 10)}
	case float32:
		v = table.FloatValue(float64(x), 32)
	case float64:
		v = table.FloatValue(x, 64)
	case time.Time:
		v = c.fromTime(x)
	case string:
		v = table.Value{Kind: table.Text, Text: x}
	case []byte:
		v = c.fromBytes(x)
	default:
		return fmt.Errorf("the driver gave a value of type %T", source)
	}
	if v.Kind == table.Text && !utf8.ValidString(v.Text) {
		v.Kind = table.Binary
	}
	if c.dialect == script.SQLite {
		v = asDeclared(v, c.declared)
	}
	*c.into = v
	return nil
}

func (c *cell) fromTime(t time.Time) table.Value {
	switch {
	case c.dialect == script.SQLite && t.Location() != time.UTC:
		return table.TimeValue(t, table.Instant)
	case c.declared.Kind != table.Clock:
		return table.TimeValue(t, c.declared.Kind)
	}
	v := table.TimeValue(t, table.Clock)
	if t.Day() > 1 { // How the driver gives 24:00:00.
		v.Text = "24:00:00"
	}
	if c.typeName == "TIMETZ" {
		v.Text += strings.TrimSuffix(t.Format("-07:00:00"), ":00")
	}
	return v
}

func (c *cell) fromBytes(data []byte) table.Value {
	v := table.Value{Kind: c.declared.Kind, Text: string(data)}
	switch {
	case c.dialect == script.SQLite:
		v.Kind = table.Binary
	case c.dialect != script.MySQL:
	case c.typeName == "BIT":
		v = table.FromJSON([]byte(new(big.Int).SetBytes(data).String()))
	case v.Kind.IsNumber(): // ZEROFILL pads them.
		if number, ok := table.ParseNumber(v.Text); ok {
			v.Text = number.String()
		}
	case v.Kind == table.Timestamp:
		if t, kind := table.ParseTime(v.Text); kind != table.Null {
			v = table.TimeValue(t, v.Kind)
		}
	}
	return v
}
