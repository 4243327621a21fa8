package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/rota/rota/activities/internal/table"
)

// A writer locks at once: one that waits to raise a read lock can deadlock with another.
var sqliteBegin = map[Purpose]string{Queries: "BEGIN", Changes: "BEGIN IMMEDIATE", Extract: "PRAGMA query_only = 1", Load: "BEGIN EXCLUSIVE"}

func (s *Session) openSQLite(ctx context.Context, address Address, resolve func(string) string) error {
	name := address.file
	if name != ":memory:" {
		path, err := filepath.Abs(resolve(name))
		if err != nil {
			return err
		}
		if s.purpose == Extract {
			_, err = os.Stat(path) // SQLite would create it.
		} else {
			err = os.MkdirAll(filepath.Dir(path), 0o777)
		}
		if err != nil {
			return err
		}
		name = (&url.URL{Path: path}).EscapedPath()
	}
	// Without fullfsync, a commit on macOS stays in the drive's cache, and a power cut can undo a step that succeeded.
	pool, err := sql.Open("sqlite", "file:"+name+"?_pragma=busy_timeout(250)&_pragma=fullfsync(1)&"+address.url.RawQuery)
	if err != nil {
		return err
	}
	if err := whileBusy(ctx, func() error { return s.connect(ctx, pool) }); err != nil {
		return err
	}
	// The driver watches the context only up to a query's first row, and exports no way to interrupt.
	err = s.conn.Raw(func(conn any) error {
		if handle := reflect.ValueOf(conn).Elem().FieldByName("db"); handle.CanUint() {
			s.interrupt = func() { sqlite3.Xsqlite3_interrupt(nil, uintptr(handle.Uint())) }
		}
		return nil
	})
	if err == nil && s.purpose != Autocommit {
		_, err = s.Exec(ctx, sqliteBegin[s.purpose])
	}
	return err
}

// whileBusy waits for another's lock on a SQLite file, as the servers do for theirs.
// Each try pauses for the busy timeout, which is short since it cannot be cancelled.
func whileBusy(ctx context.Context, try func() error) error {
	for ctx.Err() == nil {
		err := try()
		if fault, ok := errors.AsType[*sqlite.Error](err); !ok || fault.Code() != sqlite3.SQLITE_BUSY {
			return err
		}
	}
	return context.Cause(ctx)
}

// describeSQLite returns a query's columns, and the query in a form whose values come as they are stored:
// the driver parses the text in a column that is declared as a time, which loses its spelling.
func (s *Session) describeSQLite(query string) (columns []table.Column, verbatim string, err error) {
	verbatim = query
	err = s.conn.Raw(func(conn any) error {
		describe := conn.(interface {
			ColumnInfo(string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo
		infos, err := describe(query)
		var names []string
		for i, info := range infos {
			t := SQLiteType(info.DeclType)
			columns = append(columns, table.Column{Name: info.Name, Type: t, Open: t.Kind != table.Text})
			names = append(names, fmt.Sprintf("c%d", i))
		}
		if slices.ContainsFunc(columns, func(c table.Column) bool { return c.Kind == table.Date || c.Kind == table.Timestamp }) {
			wrapped := fmt.Sprintf("WITH rota_rows(%s) AS (%s\n) SELECT +%s FROM rota_rows", strings.Join(names, ","), query, strings.Join(names, ", +"))
			if _, err := describe(wrapped); err == nil { // RETURNING cannot be wrapped.
				verbatim = wrapped
			}
		}
		return err
	})
	return columns, verbatim, err
}

// SQLiteType is what a column's declared type promises, by SQLite's rules of affinity and then by custom.
func SQLiteType(declared string) (t table.Type) {
	name, size, _ := strings.Cut(strings.ToUpper(declared), "(")
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch {
	case has("INT"):
		t.Kind = table.Int
	case has("CHAR", "CLOB", "TEXT"):
		t.Kind = table.Text
	case has("BLOB"):
		t.Kind = table.Binary
	case has("REAL", "FLOA", "DOUB") && !has("DECIMAL"):
		t.Kind = table.Float
	case has("BOOL"):
		t.Kind = table.Bool
	case has("DATETIME", "TIMESTAMP"):
		t.Kind, t.Scale = table.Timestamp, 6
	case has("DATE"):
		t.Kind = table.Date
	case has("DECIMAL", "NUMERIC"):
		t.Kind = table.Decimal
		_, _ = fmt.Sscanf(strings.ReplaceAll(size, " ", ""), "%d,%d", &t.Precision, &t.Scale) // Both are optional.
	default:
		t.Kind = table.Untyped
	}
	return t
}

// asDeclared gives a stored value the meaning of its column's type, if it has the form for it.
func asDeclared(v table.Value, declared table.Type) table.Value {
	switch {
	case declared.Kind == table.Bool && v.Kind == table.Int && (v.Text == "0" || v.Text == "1"):
		return table.Value{Kind: table.Bool, Text: fmt.Sprint(v.Text == "1")}
	case declared.Kind == table.Decimal && v.Kind.IsNumber():
		if number, ok := table.ParseNumber(v.Text); ok {
			return table.Value{Kind: table.Decimal, Text: number.WithPlaces(declared.Scale).String()}
		}
	case (declared.Kind == table.Date || declared.Kind == table.Timestamp) && v.Kind == table.Text:
		if _, kind := table.ParseTime(v.Text); kind != table.Null {
			v.Kind = kind
		}
	}
	return v
}
