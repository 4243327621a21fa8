package copystep

import (
	"context"
	"slices"

	"github.com/rota/rota/activities"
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
	closers  []func()
	rejected rejected
}

func (s *source) open(ctx context.Context) (err error) {
	if s.in.From.isFile() {
		if s.restart, err = s.openFiles(ctx); err != nil {
			return err
		}
		return s.rewind()
	}
	return s.openDatabase(ctx)
}

func (s *source) rewind() (err error) {
	if s.raw, err = s.restart(); err == nil {
		s.rows, err = declare(s.raw, s.in.Types, s.in.From.notation())
	}
	return err
}

// spool moves a query's rows to a temporary file, and lets go of its database.
func (s *source) spool(ctx context.Context) error {
	if s.restart != nil {
		return nil
	}
	return s.readAhead(func(rows table.Reader) error {
		return table.Each(s.counted(ctx, rows, "%d rows read"), func([]table.Value) error { return nil })
	})
}

// readAhead gives all the good rows to read, and then starts them again. A query's are spooled meanwhile.
func (s *source) readAhead(read func(table.Reader) error) error {
	if s.restart == nil {
		return s.readWhileSpooling(read)
	}
	// The next pass rejects the bad rows.
	if err := read(s.skipping(s.rows, func(*table.BadRow) error { return nil })); err != nil {
		return err
	}
	return s.rewind()
}

func (s *source) readWhileSpooling(read func(table.Reader) error) (err error) {
	file, err := newScratchFile()
	if err != nil {
		return err
	}
	spooler, query := newSpooler(file, s.raw), s.closers
	s.closers = []func(){func() { file.Close() }}
	defer closeAll(query)
	s.restart = func() (table.Reader, error) {
		ahead := table.Prefetch(spooler.replay())
		s.closers = append(s.closers, ahead.Close)
		return ahead, nil
	}
	if s.rows, err = declare(spooler, s.in.Types, s.in.From.notation()); err != nil {
		return err
	}
	return s.readAhead(read)
}

// settle takes the source's columns, and returns them with a type for each that is open.
func (s *source) settle(ctx context.Context, columns []table.Column) (_ []table.Column, err error) {
	if slices.ContainsFunc(columns, func(c table.Column) bool { return c.Open }) {
		err = s.readAhead(func(rows table.Reader) error {
			columns, err = s.in.From.notation().Survey(s.counted(ctx, &converted{Reader: rows, columns: columns}, "%d rows examined"))
			return err
		})
	}
	for _, column := range columns {
		if column.Warning != "" {
			s.step.Log.Warn(column.Warning, "column", column.Name)
		}
	}
	return columns, err
}

func (s *source) close() { closeAll(s.closers) }

func closeAll(closers []func()) {
	for _, closer := range slices.Backward(closers) {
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
