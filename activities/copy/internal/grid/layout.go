package grid

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// SampleSize is how many lines are searched for the header.
const SampleSize = 200

// inspectedRows are read before any is copied. All are, if those leave something open.
const inspectedRows = 10_000

// Layout is where a table is, and what its columns are.
type Layout struct {
	options Options
	// header is the zero Record if there is none. Rows follow its place.
	header Record
	// names has an entry for each cell. A cell with no name must be empty, and is in no column.
	names []string
	// rowWidth is more than the names if every row ends in a delimiter.
	rowWidth int
	fields   []field
	columns  []table.Column
}

// A field is where a column's cell is, and which kind its text has.
type field struct {
	index int
	kind  table.Kind
}

// Columns are all open.
func (l *Layout) Columns() []table.Column { return l.columns }

// Form is how a format differs.
type Form struct {
	// IsSheet is set if cells have types.
	IsSheet bool
	// SplitAtCommas is set if a comma within a cell is more likely to part a list than to mark decimals.
	SplitAtCommas bool
}

// Inspect names the columns, and finds how they write numbers. The header is the zero Record if there is none.
func Inspect(source Source, header Record, form Form, o Options) (*Layout, error) {
	l := &Layout{options: o, header: header, names: slices.Clone(o.Columns)}
	for i, cell := range header.Cells {
		cell.Text = strings.Clone(cell.Text) // A layout is kept for each of many files, and a cell's text is part of a large block.
		if header.Cells[i] = cell; o.Columns == nil {
			l.names = append(l.names, strings.Join(strings.Fields(cell.Text), " "))
		}
	}
	seen, err := l.scan(source, form)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(l.names, func(name string) bool { return name != "" }) {
		return nil, fmt.Errorf("%s names no column: set from.header_line", header.Place)
	}
	for i, name := range l.names {
		if name == "" && seen[i].filled {
			l.names[i] = fmt.Sprintf("column_%d", i+1)
		}
	}
	kinds := numberKinds(seen)
	for i, name := range table.Distinct(l.names) {
		if name != "" {
			l.fields = append(l.fields, field{i, kinds[i]})
			l.columns = append(l.columns, table.Column{Name: name, Type: table.Type{Kind: table.Untyped}, Open: true, OfSheet: form.IsSheet})
		}
	}
	return l, nil
}

// scan passes over bad rows and stops at any other fault in the file, since reading the rows meets them again.
func (l *Layout) scan(source Source, form Form) ([]sighting, error) {
	seen := make([]sighting, len(l.names))
	for rows := 0; rows == 0 || rows%inspectedRows != 0 || l.isOpen(seen); {
		if footer := l.options.FooterLines; footer != nil && *footer > 0 && !source.HasMore(*footer) {
			break
		}
		record, err := source.Next()
		if errors.Is(err, io.EOF) || err != nil && rows > 0 && !table.IsBadRow(err) {
			break
		} else if err != nil && !table.IsBadRow(err) {
			return nil, err
		}
		if err != nil || record.Place.Number <= l.header.Place.Number || IsBlank(record.Cells) {
			continue
		}
		cells := record.Cells
		if rows++; rows == 1 && len(cells) == len(l.names)+1 && isBlank(cells[len(l.names)]) {
			l.rowWidth = len(cells)
		} else if len(cells) == len(l.names) {
			l.rowWidth = 0 // One row that is too long may hold a stray delimiter.
		}
		for i, cell := range cells[:min(len(cells), len(seen))] {
			if !isEmpty(cell) && cell.Text != l.options.NullText {
				seen[i].add(cell, form)
			}
		}
	}
	return seen, nil
}

// isOpen reports whether later rows could change the layout.
func (l *Layout) isOpen(seen []sighting) bool {
	kinds := numberKinds(seen)
	for i, s := range seen {
		if l.names[i] == "" && !s.filled || s.isNumbers() && s.hasComma && kinds[i] == table.Untyped {
			return true
		}
	}
	return false
}
