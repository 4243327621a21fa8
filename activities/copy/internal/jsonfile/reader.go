// Package jsonfile reads and writes rows as JSON objects, a key for each column: one on each line, or all in an array.
package jsonfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

// Options say where the objects are.
type Options struct {
	// Lines is set for JSON Lines. An array is read all the same.
	Lines bool
	// RowsKey leads to the array within an object, with dots between the keys.
	RowsKey string
	// Survey has Inspect find the types too, which saves a pass if the target needs them.
	Survey bool
}

// Layout is how a file is to be read.
type Layout struct {
	options Options
	columns []table.Column
}

// Columns are all open, unless they were surveyed.
func (l *Layout) Columns() []table.Column { return l.columns }

// Inspect reads the whole file, to find its keys in the order in which they first appear.
func Inspect(file lines.Text, o Options) (*Layout, error) {
	buffered := bufio.NewReader(file.Reader)
	start, err := buffered.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start, file.Reader = bytes.TrimSpace(start), buffered
	isArray := bytes.HasPrefix(start, []byte("["))
	o.Lines = o.Lines && !isArray
	l := &Layout{options: o}
	r := l.open(file)
	r.learning = true
	surveyor := table.Notation{}.Surveyor(r)
	var firstFault error
	for rows := 0; ; {
		known := len(r.columns)
		row, err := r.Read()
		if err == nil {
			if rows++; o.Survey {
				surveyor.Add(row)
			}
			continue
		}
		switch bad, isBad := errors.AsType[*table.BadRow](err); {
		case isBad: // Reading the rows meets it again.
			r.forget(known)
			firstFault = cmp.Or(firstFault, bad.Err)
			continue
		case !errors.Is(err, io.EOF):
			return nil, err
		case len(r.columns) == 0 && firstFault != nil:
			return nil, firstFault
		case rows == 1 && !isArray && !o.Lines && o.RowsKey == "":
			if err := r.checkNotWrapper(); err != nil {
				return nil, err
			}
		}
		if l.columns, err = r.columns, nil; o.Survey {
			l.columns, err = surveyor.Columns()
		}
		return l, err
	}
}

// checkNotWrapper refuses to copy such as {"data": [{...}]} as one row.
func (r *reader) checkNotWrapper() error {
	for i, v := range r.row {
		if v.Kind == table.JSON && v.Text[0] == '[' && v.Text[skipSpace(v.Text, 1)] == '{' {
			return fmt.Errorf("the file is one object, with a list of objects under %q: set from.rows_key to the key of the rows, or to . to copy the object as one row", r.columns[i].Name)
		}
	}
	return nil
}

// Rows reads the file that was inspected, from its start. A key that an object lacks is NULL.
func (l *Layout) Rows(file lines.Text) table.Reader { return l.open(file) }

func (l *Layout) open(file lines.Text) *reader {
	r := &reader{object: object{index: map[string]int{}}}
	for _, column := range l.columns {
		r.addColumn(column.Name)
	}
	if l.options.Lines {
		r.lines = lines.NewReader(file)
	} else {
		r.document = &document{text: file, path: slices.DeleteFunc(strings.Split(l.options.RowsKey, "."), func(key string) bool { return key == "" })}
	}
	return r
}

// A reader has either lines or a document.
type reader struct {
	object
	lines    *lines.Reader
	document *document
	count    int64
}

func (r *reader) Columns() []table.Column { return r.columns }

func (r *reader) Place() table.Place {
	if r.lines != nil {
		return table.Line(r.lines.Number)
	}
	return table.Row(r.count)
}

func (r *reader) Read() ([]table.Value, error) {
	next := r.nextLine
	if r.lines == nil {
		next = r.nextElement
	}
	text, err := next()
	switch {
	case err != nil:
		return nil, err
	case text[0] != '{':
		return nil, r.badRow(text, fmt.Errorf("%s is not a JSON object, as each row must be", r.Place()))
	case r.fault != nil:
		return nil, r.badRow(text, fmt.Errorf("%s: %w", r.Place(), r.fault))
	case r.overflow != nil:
		return nil, fmt.Errorf("%s: %w", r.Place(), r.overflow)
	}
	return r.row, nil
}

func (r *reader) badRow(text string, err error) error {
	return &table.BadRow{Place: r.Place(), Text: text, Err: err}
}

func (r *reader) nextLine() (line string, err error) {
	for line == "" {
		if line, err = r.lines.Next(); err != nil {
			return "", err
		}
		line = strings.TrimSpace(line)
	}
	if end, err := r.parse(line, 0); err != nil || end < len(line) {
		cause := cmp.Or(json.Unmarshal([]byte(line), new(json.RawMessage)), err)
		if cause != nil && line == "{" {
			cause = errors.New("for objects that span lines, set from.format: json")
		}
		return "", r.badRow(line, fmt.Errorf("%s is not one JSON object: %w", r.Place(), cause))
	}
	return line, nil
}

func (r *reader) nextElement() (string, error) {
	text, err := r.document.next(r.parse)
	if err == nil {
		r.count++
	}
	return text, err
}
