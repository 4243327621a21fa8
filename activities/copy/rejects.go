package copystep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/location"
)

// maxRejectedBytes bounds the bad rows, which wait in memory for the copy to end.
const maxRejectedBytes = 256 << 20

// maxLoggedRejects is how many go to the log when their file cannot be kept.
const maxLoggedRejects = 100

// rejectsInput is a file for bad rows, and how many there may be.
type rejectsInput struct {
	File       string              `json:"file" validate:"required"`
	Max        *int                `json:"max" validate:"required,min=0,max=1000000"`
	Connection location.Connection `json:"connection"`
}

func (r *rejectsInput) place() place { return place{File: r.File, Connection: r.Connection} }

func (in *input) checkRejects(f *faults) {
	if in.Rejects == nil || in.Rejects.File == "" {
		return
	}
	file := in.Rejects.File
	*f = append(*f, stepfiles.Faults("rejects", in.Rejects.Connection.Check("file", file)))
	f.addIf(in.Rejects.place().format() == "", "rejects.file", "must end in the extension of a format, such as .csv or .jsonl")
	f.addIf(path.Clean(file) == path.Clean(in.From.File) || path.Clean(file) == path.Clean(in.To.File), "rejects.file", "must be another file than those of from and to")
}

// rejected holds the rows of the rejects file, and reads them as a table.Reader.
type rejected struct {
	rows  [][]table.Value
	bytes int
	read  int
}

var rejectedColumns = []table.Column{
	{Name: "file", Type: table.Type{Kind: table.Text}}, {Name: "line", Type: table.Type{Kind: table.Int}},
	{Name: "cause", Type: table.Type{Kind: table.Text}}, {Name: "row", Type: table.Type{Kind: table.Text}},
}

func (r *rejected) Columns() []table.Column { return rejectedColumns }

func (r *rejected) Place() table.Place { return table.Row(int64(r.read)) }

func (r *rejected) Read() ([]table.Value, error) {
	if r.read == len(r.rows) {
		return nil, io.EOF
	}
	r.read++
	return r.rows[r.read-1], nil
}

var errTooManyRejects = errors.New("there are more bad rows than rejects allows")

// reject keeps a bad row for the rejects file, and fails once there are too many.
func (s *source) reject(bad *table.BadRow) error {
	text := bad.Text
	if bad.Values != nil {
		text = string(table.AppendObject(nil, s.rows.Columns(), bad.Values))
	}
	var file table.Value
	if name := cmp.Or(bad.Place.File, s.in.From.File); name != "" {
		file = table.Value{Kind: table.Text, Text: name}
	}
	// A copy of its own lets go of the block of the source that a text is in.
	valid := func(text string) table.Value {
		return table.Value{Kind: table.Text, Text: strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))}
	}
	r := &s.rejected
	r.rows = append(r.rows, []table.Value{file, {Kind: table.Int, Text: strconv.FormatInt(bad.Place.Number, 10)}, valid(bad.Cause()), valid(text)})
	switch r.bytes += len(text); {
	case len(r.rows) > *s.in.Rejects.Max:
		return fmt.Errorf("%w (max: %d), the last of them %w", errTooManyRejects, *s.in.Rejects.Max, bad.Err)
	case r.bytes > maxRejectedBytes:
		return fmt.Errorf("%w (%d MiB in all), the last of them %w", errTooManyRejects, maxRejectedBytes>>20, bad.Err)
	}
	return nil
}

// writeRejects writes the file even with no rows, so that it is never an earlier run's.
func (s *source) writeRejects(ctx context.Context) error {
	if s.in.Rejects == nil {
		return nil
	}
	to := s.in.Rejects.place()
	name, err := s.writeFile(ctx, to, func(file io.Writer) error { return s.encode(file, to, &s.rejected) })
	if err != nil {
		return fmt.Errorf("write the rejects to %s: %w", to.File, err)
	}
	if count := len(s.rejected.rows); count > 0 {
		s.step.Log.Warn("bad rows were rejected", "rows", count, "file", name)
	}
	return nil
}

// finish is the last thing before the target shows the copy. No row is then left out without a record.
func (s *source) finish(ctx context.Context) error {
	if err := s.writeRejects(ctx); err != nil {
		return err
	}
	return s.checkUnchanged(ctx)
}

// explainFailure writes the rejects of a copy that has failed, since they are often the reason.
func (s *source) explainFailure(ctx context.Context, err error) error {
	if len(s.rejected.rows) == 0 || s.rejected.read > 0 || ctx.Err() != nil {
		return err
	}
	if stepfiles.InFolder(s.step, location.Resolve(s.step.Dir, s.in.Rejects.File)) {
		for _, row := range s.rejected.rows[:min(len(s.rejected.rows), maxLoggedRejects)] {
			s.step.Log.Warn("bad row", "file", row[0].Text, "line", row[1].Text, "cause", row[2].Text)
		}
		return fmt.Errorf("%w; nothing was copied; the log lists the first bad rows, since a step that fails keeps no file in its folder", err)
	}
	if failed := s.writeRejects(ctx); failed != nil {
		return errors.Join(err, failed)
	}
	return fmt.Errorf("%w; nothing was copied, and the bad rows are in %s", err, s.in.Rejects.File)
}

// skipping gives bad rows to skip and reads on, if the input has rejects.
func (s *source) skipping(rows table.Reader, skip func(*table.BadRow) error) table.Reader {
	if s.in.Rejects == nil {
		return rows
	}
	return &goodRows{rows, skip}
}

type goodRows struct {
	table.Reader
	skip func(*table.BadRow) error
}

func (g *goodRows) Read() ([]table.Value, error) {
	for {
		row, err := g.Reader.Read()
		bad, isBad := errors.AsType[*table.BadRow](err)
		if !isBad {
			return row, err
		}
		if err := g.skip(bad); err != nil {
			return nil, err
		}
	}
}
