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

	_ "modernc.org/sqlite" // The "sqlite" driver.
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
	// The driver exports no way to interrupt, nor to bind or read a value without allocating.
	err = s.conn.Raw(func(conn any) error {
		handle := reflect.ValueOf(conn).Elem().FieldByName("db")
		if !handle.CanUint() {
			return errors.New("this version of modernc.org/sqlite is not supported")
		}
		s.sqliteHandle = uintptr(handle.Uint())
		s.interrupt = func() { sqlite3.Xsqlite3_interrupt(nil, s.sqliteHandle) }
		return nil
	})
	if err == nil && s.purpose != Autocommit {
		_, err = s.Exec(ctx, sqliteBegin[s.purpose])
	}
	return err
}

// A sqliteFault is the driver's error, or a *SQLiteError.
type sqliteFault interface {
	error
	Code() int
}

// whileBusy waits for another's lock on a SQLite file, as the servers do for theirs.
// Each try pauses for the busy timeout, which is short since it cannot be cancelled.
func whileBusy(ctx context.Context, try func() error) error {
	for ctx.Err() == nil {
		err := try()
		if fault, ok := errors.AsType[sqliteFault](err); !ok || fault.Code() != sqlite3.SQLITE_BUSY {
			return err
		}
	}
	return context.Cause(ctx)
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
