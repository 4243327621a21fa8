package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
)

// statements is SQLite's runner. It prepares each query once.
type statements struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	prepared sync.Map
}

func (s *statements) run(ctx context.Context, statements ...statement) (err error) {
	for i := 0; i < len(statements) && err == nil; i++ {
		err = s.runOne(ctx, statements[i])
	}
	return err
}

func (s *statements) runOne(ctx context.Context, statement statement) error {
	prepared, err := s.prepare(ctx, statement.query)
	if err != nil {
		return err
	}
	if statement.scan == nil {
		_, err = prepared.ExecContext(ctx, statement.args...)
		return err
	}
	rows, err := prepared.QueryContext(ctx, statement.args...) //nolint:rowserrcheck // scanRows does.
	if err != nil {
		return err
	}
	_, err = statement.scanRows(rows)
	return errors.Join(err, rows.Close())
}

func (s *statements) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := s.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	// SQLite plans for the value of a bare limit, and so would compile the query again at every use.
	statement, err := s.on.PrepareContext(ctx, strings.ReplaceAll(query, "LIMIT ?", "LIMIT CAST(? AS BIGINT)"))
	if err != nil {
		return nil, err
	}
	if known, raced := s.prepared.LoadOrStore(query, statement); raced {
		return known.(*sql.Stmt), statement.Close()
	}
	return statement, nil
}

func (s *statements) close() {
	for _, statement := range s.prepared.Range {
		_ = statement.(*sql.Stmt).Close()
	}
}
