// Package parquetfile reads and writes Parquet files. A nested column is read as JSON.
package parquetfile

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// Reader is a table.Reader.
type Reader struct {
	file *io.SectionReader
	// groups are the row groups not yet begun, and left counts the rows that remain of the current one.
	groups  []rowGroup
	left    int64
	root    *node
	columns []table.Column
	row     []table.Value
	count   int64
	arena   table.Arena
	scratch []byte
}

// NewReader reads the file's schema, and refuses a column whose type it cannot read.
func NewReader(file *io.SectionReader) (_ *Reader, err error) {
	defer recoverDamage(&err)
	groups, elements, err := readFooter(file)
	if err != nil {
		return nil, fmt.Errorf("cannot be read as Parquet: %w", err)
	}
	r := &Reader{file: file, groups: groups}
	if r.root, err = (&schema{elements: elements, arena: &r.arena}).build(nil); err != nil {
		return nil, err
	}
	var names []string
	for _, field := range r.root.children {
		column := table.Column{Type: table.Type{Kind: table.JSON}}
		if field.isFlat() {
			column = field.leaves[0].column
		}
		r.columns, names = append(r.columns, column), append(names, strings.Clone(field.name))
	}
	for i, name := range table.Distinct(names) {
		r.columns[i].Name = cmp.Or(name, fmt.Sprintf("column_%d", i+1))
	}
	r.row = make([]table.Value, len(r.columns))
	return r, nil
}

// A failure is an error met deep within a row, on its way to recoverDamage.
type failure struct{ error }

// Damage can also put an index out of range, here or in the library, and a worker runs other steps too.
func recoverDamage(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

// Columns describes the file.
func (r *Reader) Columns() []table.Column { return r.columns }

// Place counts rows from 1.
func (r *Reader) Place() table.Place { return table.Row(r.count) }

// Read returns the next row, or io.EOF.
func (r *Reader) Read() (_ []table.Value, err error) {
	defer recoverDamage(&err)
	for r.left <= 0 {
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	r.left, r.count = r.left-1, r.count+1
	for i, field := range r.root.children {
		if field.isFlat() {
			r.row[i] = field.leaves[0].next()
		} else if r.scratch = field.appendField(r.scratch[:0]); string(r.scratch) == "null" {
			r.row[i] = table.Value{}
		} else {
			r.row[i] = table.Value{Kind: table.JSON, Text: r.arena.Text(r.scratch)}
		}
	}
	return r.row, nil
}

func (r *Reader) nextGroup() error {
	for _, leaf := range r.root.leaves {
		if leaf.hasNext() {
			return fmt.Errorf("the Parquet file is damaged: column %q has more values than there are rows", leaf.path)
		}
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	group := r.groups[0]
	r.groups, r.left = r.groups[1:], group.NumRows
	for i, leaf := range r.root.leaves {
		if group.Columns[i].FilePath != "" {
			return fmt.Errorf("column %q is kept in another file, %s", leaf.path, group.Columns[i].FilePath)
		}
		leaf.pages.open(r.file, group.Columns[i])
	}
	return nil
}
