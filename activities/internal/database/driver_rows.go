package database

import (
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// A driverCursor reads a result of PostgreSQL's or MySQL's.
type driverCursor struct {
	rows *sql.Rows
	// prepared may be nil.
	prepared *sql.Stmt
	// cells scan into row.
	cells []any
	row   []table.Value
	arena table.Arena
}

func (s *Session) queryDriver(ctx context.Context, prepare bool, query string, args []any) (_ cursor, columns []table.Column, err error) {
	c := &driverCursor{}
	if !prepare {
		c.rows, err = s.conn.QueryContext(ctx, query, args...) //nolint:rowserrcheck // read checks it.
	} else if c.prepared, err = s.conn.PrepareContext(ctx, query); err == nil {
		c.rows, err = c.prepared.QueryContext(ctx, args...) //nolint:rowserrcheck // The same.
	}
	if err != nil {
		return nil, nil, err
	}
	types, err := c.rows.ColumnTypes()
	if err != nil {
		c.close()
		return nil, nil, err
	}
	describe := pqColumn
	if s.Dialect == script.MySQL {
		describe = mysqlColumn
	}
	for i, t := range types {
		columns = append(columns, describe(t))
		c.cells = append(c.cells, &cell{c, i, s.Dialect == script.MySQL, t.DatabaseTypeName(), columns[i].Kind})
	}
	return c, columns, nil
}

func (c *driverCursor) read(row []table.Value) (bool, error) {
	if !c.rows.Next() {
		for c.rows.NextResultSet() { // A procedure can fail after its first result.
		}
		return false, c.rows.Err()
	}
	c.row = row
	err := c.rows.Scan(c.cells...)
	return err == nil, err
}

func (c *driverCursor) close() {
	c.rows.Close()
	if c.prepared != nil {
		c.prepared.Close()
	}
}

// A cell scans what a driver gives into a table.Value.
type cell struct {
	cursor   *driverCursor
	index    int
	isMySQL  bool
	typeName string
	kind     table.Kind
}

func boolValue(b bool) table.Value { return table.Value{Kind: table.Bool, Text: strconv.FormatBool(b)} }

func (c *cell) Scan(source any) error {
	var v table.Value
	switch x := source.(type) {
	case nil:
	case bool:
		v = boolValue(x)
	case int64:
		v = c.cursor.arena.Int(x)
	case uint64:
		v = table.FromJSON(strconv.AppendUint(nil, x, 10))
	case float32:
		v = c.cursor.arena.Float(float64(x), 32)
	case float64:
		v = c.cursor.arena.Float(x, 64)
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
	c.cursor.row[c.index] = v
	return nil
}

func (c *cell) fromTime(t time.Time) table.Value {
	v := c.cursor.arena.Time(t, c.kind)
	if c.kind != table.Clock {
		return v
	}
	if t.Day() > 1 { // How the driver gives 24:00:00.
		v.Text = "24:00:00"
	}
	if c.typeName == "TIMETZ" {
		v.Text += strings.TrimSuffix(t.Format("-07:00:00"), ":00")
	}
	return v
}

func (c *cell) fromBytes(data []byte) table.Value {
	v := table.Value{Kind: c.kind, Text: c.cursor.arena.Text(data)}
	switch {
	case !c.isMySQL:
	case c.typeName == "BIT":
		v = table.FromJSON([]byte(new(big.Int).SetBytes(data).String()))
	case v.Kind.IsNumber() && strings.HasPrefix(v.Text, "0"): // ZEROFILL pads them.
		if number, ok := table.ParseNumber(v.Text); ok {
			v.Text = number.String()
		}
	case v.Kind == table.Timestamp && strings.Contains(v.Text, "."):
		v.Text = strings.TrimSuffix(strings.TrimRight(v.Text, "0"), ".")
	}
	return v
}
