package database

import (
	"context"
	"strings"
	"unicode/utf8"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// sqliteCursor reads a result's values as they are stored.
type sqliteCursor struct {
	*sqliteStatement
	columns []table.Column
	arena   table.Arena
	// hasRow is what the last step found, and unread is set until the first row has been taken.
	hasRow, unread bool
}

func (s *Session) querySQLite(ctx context.Context, query string, values []any) (cursor, []table.Column, error) {
	args, err := sqliteArgs(values)
	if err != nil {
		return nil, nil, err
	}
	c := &sqliteCursor{unread: true}
	err = whileBusy(ctx, func() (err error) {
		if c.sqliteStatement, err = s.prepareSQLite(ctx, query, args); err != nil {
			return err
		}
		if err = c.bind(); err == nil {
			c.hasRow, err = c.step()
		}
		if err != nil {
			c.close()
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for i := range sqlite3.Xsqlite3_column_count(c.tls, c.handle) {
		declared := libc.GoString(sqlite3.Xsqlite3_column_decltype(c.tls, c.handle, i))
		t := SQLiteType(declared)
		if declared != "" {
			t.Native = Native(script.SQLite, declared)
		}
		name := libc.GoString(sqlite3.Xsqlite3_column_name(c.tls, c.handle, i))
		c.columns = append(c.columns, table.Column{Name: name, Type: t, Open: t.Kind != table.Text})
	}
	return c, c.columns, nil
}

func (c *sqliteCursor) read(row []table.Value) (ok bool, err error) {
	if !c.unread && c.hasRow {
		c.hasRow, err = c.step()
	}
	if c.unread = false; !c.hasRow {
		return false, err
	}
	for i := range row {
		// Unlike those for columns, the functions for values take no lock.
		row[i] = c.value(sqlite3.Xsqlite3_column_value(c.tls, c.handle, int32(i)), &c.columns[i].Type)
	}
	return true, nil
}

// value gives a stored value the meaning of its column's type, if it has the form for it.
func (c *sqliteCursor) value(stored uintptr, declared *table.Type) table.Value {
	switch sqlite3.Xsqlite3_value_type(c.tls, stored) {
	case sqlite3.SQLITE_INTEGER:
		i := sqlite3.Xsqlite3_value_int64(c.tls, stored)
		if declared.Kind == table.Bool && (i == 0 || i == 1) {
			return boolValue(i == 1)
		}
		return c.number(c.arena.Int(i), declared)
	case sqlite3.SQLITE_FLOAT:
		return c.number(c.arena.Float(sqlite3.Xsqlite3_value_double(c.tls, stored), 64), declared)
	case sqlite3.SQLITE_BLOB:
		return table.Value{Kind: table.Binary, Text: c.content(sqlite3.Xsqlite3_value_blob(c.tls, stored), stored)}
	case sqlite3.SQLITE_TEXT:
		v := table.Value{Kind: table.Text, Text: c.content(sqlite3.Xsqlite3_value_text(c.tls, stored), stored)}
		if !utf8.ValidString(v.Text) {
			v.Kind = table.Binary
		} else if declared.Kind == table.Date || declared.Kind == table.Timestamp {
			if _, kind := table.ParseTime(v.Text); kind != table.Null {
				v.Kind = kind
			}
		}
		return v
	}
	return table.Value{}
}

func (c *sqliteCursor) content(start, stored uintptr) string {
	return c.arena.Text(libc.GoBytes(start, int(sqlite3.Xsqlite3_value_bytes(c.tls, stored))))
}

func (c *sqliteCursor) number(v table.Value, declared *table.Type) table.Value {
	if declared.Kind != table.Decimal {
		return v
	}
	if point := len(v.Text) - declared.Scale - 1; point > 0 && v.Text[point] == '.' && !strings.Contains(v.Text, "e") {
		return table.Value{Kind: table.Decimal, Text: v.Text}
	}
	if number, ok := table.ParseNumber(v.Text); ok {
		return table.Value{Kind: table.Decimal, Text: number.WithPlaces(declared.Scale).String()}
	}
	return v
}
