package copystep

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/location"
)

// sourceFiles are the files of a source, as they were when the copy began.
type sourceFiles struct {
	client   *location.Client
	contents *location.Contents
	found    []location.File
}

// openFiles returns a way to read the files from the start, which ends the reading before it.
func (s *source) openFiles(ctx context.Context) (restart func() (table.Reader, error), err error) {
	if err := s.fetchFiles(ctx); err != nil {
		return nil, err
	}
	parts := make([]table.Part, len(s.files.found))
	for i, name := range shortNames(s.files.found) {
		parts[i] = s.part(ctx, s.files.found[i], name)
	}
	open := parts[0].Open
	if s.in.From.File == "" || location.IsPattern(s.in.From.File) {
		all, err := table.NewConcat(parts, s.in.From.UnionByName)
		if err != nil {
			return nil, err
		}
		open = func() (table.Reader, func(), error) {
			rows, done := all.Open()
			return rows, done, nil
		}
	}
	stop := func() {}
	s.closers = append(s.closers, func() { stop() })
	return func() (table.Reader, error) {
		stop()
		rows, done, err := open()
		if stop = func() {}; err != nil {
			return nil, err
		}
		ahead := table.Prefetch(rows)
		stop = func() {
			ahead.Close()
			done()
		}
		return ahead, nil
	}, nil
}

func (s *source) fetchFiles(ctx context.Context) error {
	from := s.in.From
	client := &location.Client{Dir: s.step.Dir, Connection: from.Connection}
	defer client.Close() // A server may drop a connection that is idle during a long load.
	s.files = sourceFiles{client: client, contents: location.NewContents(client)}
	s.closers = append(s.closers, s.files.contents.Close)
	found, err := client.Find(ctx, from.selection())
	if err != nil {
		return err
	}
	if err := stepfiles.CheckFresh(s.step, from.selection(), found); err != nil {
		return err
	}
	for _, file := range found {
		if location.IsPattern(from.File) && file.Path == location.Resolve(s.step.Dir, s.in.To.File) { // Each run would add its rows again.
			return fmt.Errorf("the pattern matches the target %s too: write that to another folder", file.Path)
		}
		if s.in.Rejects != nil && file.Path == location.Resolve(s.step.Dir, s.in.Rejects.File) {
			return activities.NoRetry(fmt.Errorf("rejects.file %s is among the files to read, and would be overwritten: write it to another folder", file.Path))
		}
		if named := from.named(file.Path); named.format() == "" && !named.isZip() {
			return fmt.Errorf("the name %s does not tell its format: leave it out, or set from.format", file.Path)
		}
	}
	for i, file := range found {
		if location.IsRemote(file.Path) {
			s.step.Progress("fetching file %d of %d", i+1, len(found))
		}
		if err := s.files.contents.Fetch(ctx, file); err != nil {
			return err
		}
	}
	s.files.found = found
	return nil
}

// shortNames leaves out the folder that all the files are in.
func shortNames(files []location.File) (names []string) {
	folder, _ := path.Split(files[0].Path)
	for _, file := range files {
		for !strings.HasPrefix(file.Path, folder) {
			folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		}
	}
	for _, file := range files {
		names = append(names, file.Path[len(folder):])
	}
	return names
}

func (s *source) part(ctx context.Context, file location.File, name string) table.Part {
	from := s.in.From
	return table.Part{Name: name, Sparse: isJSON(from.named(file.Path).format()), Open: func() (table.Reader, func(), error) {
		content, closeFile, err := s.files.contents.Open(file)
		if err != nil {
			return nil, nil, err
		}
		rows, done, err := s.parse(ctx, file.Path, content)
		if err != nil {
			closeFile()
			return nil, nil, err
		}
		closeAll := func() {
			done()
			closeFile()
		}
		if rows, err = withConstant(rows, "file_column", from.FileColumn, path.Base(file.Path)); err == nil {
			rows, err = withConstant(rows, "path_column", from.PathColumn, stepfiles.Lasting(s.step, file.Path))
		}
		if err != nil {
			closeAll()
		}
		return rows, closeAll, err
	}}
}

// checkUnchanged belongs just before a commit.
func (s *source) checkUnchanged(ctx context.Context) error {
	if s.files.found == nil {
		return nil
	}
	defer s.files.client.Close()
	for _, file := range s.files.found {
		if err := s.files.client.CheckUnchanged(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// withConstant adds a last column of text, if the key of from has named one.
func withConstant(rows table.Reader, key, name, text string) (table.Reader, error) {
	if name == "" {
		return rows, nil
	}
	if table.Find(rows.Columns(), name) >= 0 {
		return nil, fmt.Errorf("there is a column %q already: give from.%s another name", name, key)
	}
	columns := append(slices.Clone(rows.Columns()), table.Column{Name: name, Type: table.Type{Kind: table.Text}})
	return &constant{Reader: rows, columns: columns, value: table.Value{Kind: table.Text, Text: text}}, nil
}

type constant struct {
	table.Reader
	columns []table.Column
	value   table.Value
	row     []table.Value
}

func (c *constant) Columns() []table.Column { return c.columns }

func (c *constant) Read() ([]table.Value, error) {
	row, err := c.Reader.Read()
	if err != nil {
		return nil, err
	}
	c.row = append(append(c.row[:0], row...), c.value)
	return c.row, nil
}
