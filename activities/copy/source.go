package copystep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/copy/internal/dbtable"
	"github.com/rota/rota/activities/internal/database"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// A source is the rows to copy. They are read twice if the target needs types that only the values can give.
type source struct {
	step *activities.Step
	in   input
	// files is empty for a database.
	files sourceFiles
	// layouts are all found while the source is opened, before any other goroutine reads it.
	layouts map[string]layout
	// rows are those of raw, with the input's types applied.
	raw, rows table.Reader
	// restart is nil for a query, until its rows have been spooled.
	restart func() (table.Reader, error)
	// closers run last to first.
	closers []func()
}

func (s *source) open(ctx context.Context) (err error) {
	if s.in.From.isFile() {
		if s.restart, err = s.openFiles(ctx); err != nil {
			return err
		}
		return s.rewind()
	}
	rows, err := s.openQuery(ctx)
	if err != nil {
		return err
	}
	if len(rows.Columns()) == 0 {
		return errors.New("the query returns no columns")
	}
	if err := table.CheckDistinct(rows.Columns()); err != nil {
		return fmt.Errorf("%w in the query: rename one with AS", err)
	}
	s.raw = rows
	// An open query on a SQLite file shuts out a writer, which could be this copy or one going the other way.
	if isSQLite(s.in.From.DB) && isSQLite(s.in.To.DB) {
		return s.spool(ctx)
	}
	s.rows, err = declare(rows, s.in.Types, s.in.From.notation())
	return err
}

func isSQLite(url string) bool { return database.Dialects(url)[0] == script.SQLite }

func (s *source) openQuery(ctx context.Context) (table.Reader, error) {
	session, err := database.Open(ctx, s.step, s.in.From.DB, database.Extract)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, session.Close)
	session.AssumedZone = s.in.From.notation().Zone
	var statement script.Statement
	if s.in.From.Table == "" {
		statement, err = s.in.From.statement()
	} else {
		var found *dbtable.Table
		found, err = dbtable.Find(ctx, session, s.in.From.Table)
		statement = script.SelectAll(session.Dialect, found.SQLName())
	}
	if err != nil {
		return nil, err
	}
	isLocal, err := session.LocalColumns(ctx, statement)
	if err != nil {
		return nil, err
	}
	rows, err := session.Run(ctx, statement)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, rows.Close)
	columns := slices.Clone(rows.Columns())
	for i, column := range columns {
		columns[i].Local = column.Kind == table.Timestamp && isLocal(column.Name)
	}
	return &converted{Reader: rows, columns: columns}, nil
}

func (s *source) rewind() (err error) {
	if s.raw, err = s.restart(); err == nil {
		s.rows, err = declare(s.raw, s.in.Types, s.in.From.notation())
	}
	return err
}

// spool moves a query's rows to a temporary file, and lets go of its database.
func (s *source) spool(ctx context.Context) error {
	file, err := newScratchFile()
	if err != nil {
		return err
	}
	s.restart, err = spool(file, s.counted(ctx, s.raw, "%d rows read"))
	s.close()
	s.closers = []func(){func() { file.Close() }}
	if err != nil {
		return err
	}
	return s.rewind()
}

// settle returns the columns with a type for each. It also measures those that measure picks.
func (s *source) settle(ctx context.Context, measure func(table.Column) bool) ([]table.Column, error) {
	columns := slices.Clone(s.rows.Columns())
	for i, column := range columns {
		columns[i].Open = column.Open || measure != nil && measure(column)
	}
	if !slices.ContainsFunc(columns, func(c table.Column) bool { return c.Open }) {
		return columns, nil
	}
	if s.restart == nil {
		if err := s.spool(ctx); err != nil {
			return nil, err
		}
	}
	columns, err := s.in.From.notation().Survey(s.counted(ctx, &converted{Reader: s.rows, columns: columns}, "%d rows examined"))
	if err != nil {
		return nil, err
	}
	return columns, s.rewind()
}

// locate names the line of a row that a database refused some time after it was read.
func (s *source) locate(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[dbtable.RowError](err)
	if !ok || !s.in.From.isFile() || s.rewind() != nil {
		return err
	}
	for rows := s.counted(ctx, s.rows, "%d rows searched for the fault"); rows.count < refusal.Row; {
		if _, stopped := rows.Read(); stopped != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w", s.rows.Place(), refusal.Err)
}

func (s *source) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

// counted is a reader that reports progress, and stops when the step is cancelled.
type counted struct {
	table.Reader
	count  int64
	report func(count int64) error
}

func (s *source) counted(ctx context.Context, rows table.Reader, progress string) *counted {
	return &counted{Reader: rows, report: func(count int64) error {
		s.step.Progress(progress, count)
		return context.Cause(ctx)
	}}
}

func (c *counted) Read() ([]table.Value, error) {
	const reportEvery = 5000
	row, err := c.Reader.Read()
	if err != nil {
		return nil, err
	}
	if c.count++; c.count%reportEvery == 0 {
		err = c.report(c.count)
	}
	return row, err
}
