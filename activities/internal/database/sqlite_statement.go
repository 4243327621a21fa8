package database

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	sqlite3 "modernc.org/sqlite/lib"
)

// SQLiteError is an extended result code of SQLite's, and its message.
type SQLiteError struct {
	code    int
	Message string
}

// Code has the same name in the driver's errors.
func (e *SQLiteError) Code() int { return e.code }

func (e *SQLiteError) Error() string { return fmt.Sprintf("%s (%d)", e.Message, e.code) }

// SQLiteArgs are the arguments of statements, back to back: each is a storage class, 8 bytes of value or length, and any content.
type SQLiteArgs []byte

const argHeader = 9

func (a SQLiteArgs) header(class byte, bits uint64) SQLiteArgs {
	return binary.LittleEndian.AppendUint64(append(a, class), bits)
}

// Null appends NULL.
func (a SQLiteArgs) Null() SQLiteArgs { return a.header(sqlite3.SQLITE_NULL, 0) }

// Int appends an integer.
func (a SQLiteArgs) Int(i int64) SQLiteArgs { return a.header(sqlite3.SQLITE_INTEGER, uint64(i)) }

// Bool appends 1 or 0.
func (a SQLiteArgs) Bool(b bool) SQLiteArgs { return a.Int(libc.BoolInt64(b)) }

// Float appends a float.
func (a SQLiteArgs) Float(f float64) SQLiteArgs {
	return a.header(sqlite3.SQLITE_FLOAT, math.Float64bits(f))
}

// Text appends text.
func (a SQLiteArgs) Text(text string) SQLiteArgs {
	return append(a.header(sqlite3.SQLITE_TEXT, uint64(len(text))), text...)
}

// Blob appends bytes.
func (a SQLiteArgs) Blob(data string) SQLiteArgs {
	return append(a.header(sqlite3.SQLITE_BLOB, uint64(len(data))), data...)
}

func sqliteArgs(values []any) (args SQLiteArgs, err error) {
	for _, value := range values {
		switch x := value.(type) {
		case bool:
			args = args.Bool(x)
		case int64:
			args = args.Int(x)
		case float64:
			args = args.Float(x)
		case string:
			args = args.Text(x)
		default:
			return nil, fmt.Errorf("cannot bind a value of type %T", value)
		}
	}
	return args, nil
}

// A sqliteStatement calls SQLite's own interface on the session's connection. The driver takes twice as long,
// by allocating for each value, and it parses the text in a column that is declared as a time, which loses its spelling.
type sqliteStatement struct {
	tls        *libc.TLS
	db, handle uintptr
	// memory holds the SQL and the arguments, which SQLite must not be given in Go's heap. next and end bound those not yet bound.
	memory, next, end uintptr
	unwatch           func()
}

func (s *Session) prepareSQLite(ctx context.Context, query string, args SQLiteArgs) (*sqliteStatement, error) {
	const handleBytes = 8
	st := &sqliteStatement{tls: libc.NewTLS(), db: s.sqliteHandle, unwatch: onCancel(ctx, s.interrupt)}
	size := handleBytes + len(query) + len(args)
	if st.memory = libc.Xmalloc(st.tls, types.Size_t(size)); st.memory == 0 {
		st.close()
		return nil, errors.New("out of memory")
	}
	memory := libc.GoBytes(st.memory, size)
	copy(memory[handleBytes:], query)
	copy(memory[handleBytes+len(query):], args)
	st.next, st.end = st.memory+uintptr(size-len(args)), st.memory+uintptr(size)
	if err := st.check(sqlite3.Xsqlite3_prepare_v2(st.tls, st.db, st.memory+handleBytes, int32(len(query)), st.memory, 0)); err != nil {
		st.close()
		return nil, err
	}
	st.handle = libc.AtomicLoadPUintptr(st.memory)
	return st, nil
}

func (st *sqliteStatement) check(code int32) error {
	if code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_ROW || code == sqlite3.SQLITE_DONE {
		return nil
	}
	return &SQLiteError{int(code), libc.GoString(sqlite3.Xsqlite3_errmsg(st.tls, st.db))}
}

// bind gives each placeholder the next argument.
func (st *sqliteStatement) bind() error {
	for i, count := int32(1), sqlite3.Xsqlite3_bind_parameter_count(st.tls, st.handle); i <= count; i++ {
		if st.next == st.end {
			return fmt.Errorf("placeholder %d has no argument", i)
		}
		header := libc.GoBytes(st.next, argHeader)
		bits := binary.LittleEndian.Uint64(header[1:])
		st.next += argHeader
		var code int32
		switch header[0] {
		case sqlite3.SQLITE_INTEGER:
			code = sqlite3.Xsqlite3_bind_int64(st.tls, st.handle, i, int64(bits))
		case sqlite3.SQLITE_FLOAT:
			code = sqlite3.Xsqlite3_bind_double(st.tls, st.handle, i, math.Float64frombits(bits))
		case sqlite3.SQLITE_TEXT:
			code = sqlite3.Xsqlite3_bind_text64(st.tls, st.handle, i, st.next, bits, sqlite3.SQLITE_STATIC, sqlite3.SQLITE_UTF8)
			st.next += uintptr(bits)
		case sqlite3.SQLITE_BLOB:
			code = sqlite3.Xsqlite3_bind_blob64(st.tls, st.handle, i, st.next, bits, sqlite3.SQLITE_STATIC)
			st.next += uintptr(bits)
		default:
			code = sqlite3.Xsqlite3_bind_null(st.tls, st.handle, i)
		}
		if code != sqlite3.SQLITE_OK {
			return st.check(code)
		}
	}
	return nil
}

func (st *sqliteStatement) step() (hasRow bool, err error) {
	if st.handle == 0 { // The SQL was only a comment.
		return false, nil
	}
	code := sqlite3.Xsqlite3_step(st.tls, st.handle)
	return code == sqlite3.SQLITE_ROW, st.check(code)
}

func (st *sqliteStatement) close() {
	st.unwatch()
	sqlite3.Xsqlite3_finalize(st.tls, st.handle) // It can only repeat the last step's error.
	libc.Xfree(st.tls, st.memory)
	st.tls.Close()
}

// RepeatSQLite runs a statement until it has used all the arguments.
func (s *Session) RepeatSQLite(ctx context.Context, query string, args SQLiteArgs) error {
	st, err := s.prepareSQLite(ctx, query, args)
	if err != nil {
		return err
	}
	defer st.close()
	for err == nil && st.next < st.end {
		if err = context.Cause(ctx); err == nil {
			err = st.bind()
		}
		if err == nil {
			_, err = st.step()
			sqlite3.Xsqlite3_reset(st.tls, st.handle)
		}
	}
	return err
}
