package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"

	"github.com/rota/rota/internal/model"
)

// statements prepares each query once.
type statements struct {
	on interface {
		sqlx.PreparerContext
		sqlx.ExecerContext
		Rebind(query string) string
	}
	prepared sync.Map
}

func (s *statements) prepare(ctx context.Context, query string) (*sqlx.Stmt, error) {
	if known, ok := s.prepared.Load(query); ok {
		return known.(*sqlx.Stmt), nil
	}
	// SQLite plans for the value of a bare limit, and so would compile the query again at every use.
	statement, err := sqlx.PreparexContext(ctx, s.on, s.on.Rebind(strings.ReplaceAll(query, "LIMIT ?", "LIMIT CAST(? AS BIGINT)")))
	if err != nil {
		return nil, err
	}
	if known, raced := s.prepared.LoadOrStore(query, statement); raced {
		return known.(*sqlx.Stmt), statement.Close()
	}
	return statement, nil
}

// exec returns the number of rows changed.
func (s *statements) exec(ctx context.Context, query string, args ...any) (int64, error) {
	statement, err := s.prepare(ctx, query)
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(ctx, storable(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// storable replaces what PostgreSQL refuses in text, which would fail a transaction on every try.
// Users' values are not affected: they are stored as bytes or as JSON.
func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
		}
	}
	return args
}

func (s *statements) close() {
	for _, statement := range s.prepared.Range {
		_ = statement.(*sqlx.Stmt).Close()
	}
}

func all[T any](r *Reader, query string, args ...any) ([]T, error) {
	statement, err := r.statements.prepare(r.ctx, query)
	if err != nil {
		return nil, err
	}
	rows := []T{}
	err = statement.SelectContext(r.ctx, &rows, storable(args)...)
	return rows, err
}

// first returns the first row, and whether there is one.
func first[T any](r *Reader, query string, args ...any) (row T, found bool, err error) {
	statement, err := r.statements.prepare(r.ctx, query)
	if err != nil {
		return row, false, err
	}
	err = statement.GetContext(r.ctx, &row, storable(args)...)
	if errors.Is(err, sql.ErrNoRows) {
		return row, false, nil
	}
	return row, err == nil, err
}

// one returns the first row, or a refusal that says that there is no such thing.
func one[T any](r *Reader, thing, query string, args ...any) (T, error) {
	row, found, err := first[T](r, query, args...)
	if err == nil && !found {
		err = model.Refuse(model.ErrNotFound, "there is no %s", thing)
	}
	return row, err
}

func count(r *Reader, query string, args ...any) (int, error) {
	n, _, err := first[int](r, query, args...)
	return n, err
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.statements.exec(tx.ctx, query, args...)
	return err
}

// changes is exec for a statement whose caller needs to know if it found a row.
func (tx *Tx) changes(query string, args ...any) (bool, error) {
	rows, err := tx.statements.exec(tx.ctx, query, args...)
	return rows > 0, err
}

// A table writes whole rows of type T, whose fields all have db tags.
type table[T any] struct {
	insert, upsert string
}

func newTable[T any](name string, key ...string) table[T] {
	var columns, updates []string
	for field := range reflect.TypeFor[T]().Fields() {
		column := field.Tag.Get("db")
		columns = append(columns, column)
		if !slices.Contains(key, column) {
			updates = append(updates, column+" = excluded."+column)
		}
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", name, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1))
	upsert := fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s", insert, strings.Join(key, ", "), strings.Join(updates, ", "))
	return table[T]{insert, upsert}
}

func (t table[T]) values(row T) []any {
	fields := reflect.ValueOf(row)
	values := make([]any, fields.NumField())
	for i := range values {
		values[i] = fields.Field(i).Interface()
	}
	return values
}

func (t table[T]) add(tx *Tx, row T) error  { return tx.exec(t.insert, t.values(row)...) }
func (t table[T]) save(tx *Tx, row T) error { return tx.exec(t.upsert, t.values(row)...) }

// tally reads the columns name and total into a map.
func tally[K comparable](r *Reader, query string, args ...any) (map[K]int, error) {
	type row struct {
		Name  K   `db:"name"`
		Total int `db:"total"`
	}
	rows, err := all[row](r, query, args...)
	totals := make(map[K]int, len(rows))
	for _, row := range rows {
		totals[row.Name] = row.Total
	}
	return totals, err
}
