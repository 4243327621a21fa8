// Package grid finds the table in rows of cells as people lay them out, in a CSV file or on a sheet: its titles, header, blank rows and footer.
package grid

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// Options settle what the cells do not.
type Options struct {
	// NullText, unquoted, is NULL.
	NullText string
	// HeaderLine counts from 1. It is found from the cells if it is 0.
	HeaderLine int
	// Columns replace the header if HeaderLine is set. Otherwise there is none.
	Columns       []string
	KeepBlankRows bool
	// FooterLines are left out at the end, blank ones aside. If it is nil, totals or notes at the end are an error.
	FooterLines *int
}

// Record is a row of cells. Text is Untyped, but is of kind Text if it was quoted, and so is neither blank nor NULL.
type Record struct {
	Place table.Place
	Cells []table.Value
}

// Source gives the records of a file.
type Source interface {
	// Next returns io.EOF after the last. The caller may change the cells, which are valid until the next call.
	// It may be called again after a *table.BadRow.
	Next() (Record, error)
	// HasMore reports whether more than count lines that are not blank are left.
	HasMore(count int) bool
	// Misfit is the error of the last record, which has too few or too many cells.
	Misfit(r Record, width int) error
}

func isEmpty(cell table.Value) bool {
	return cell.Text == "" || (cell.Text[0] <= ' ' || cell.Text[0] > '~') && strings.TrimSpace(cell.Text) == ""
}

func isBlank(cell table.Value) bool { return cell.Kind != table.Text && isEmpty(cell) }

// IsBlank reports whether a row of cells holds nothing.
func IsBlank(cells []table.Value) bool {
	for _, cell := range cells {
		if !isBlank(cell) {
			return false
		}
	}
	return true
}

// Reader is a table.Reader.
type Reader struct {
	*Layout
	source Source
	place  table.Place
	footer footer
	row    []table.Value
}

// Rows reads the table from the start of a source.
func (l *Layout) Rows(source Source) *Reader {
	return &Reader{Layout: l, source: source, row: make([]table.Value, len(l.columns))}
}

// Place is where the last row began.
func (r *Reader) Place() table.Place { return r.place }

// Read returns the next row, or io.EOF.
func (r *Reader) Read() ([]table.Value, error) {
	cells, err := r.next()
	if err != nil {
		if errors.Is(err, io.EOF) && r.footer.lines > 0 {
			return nil, r.footer.doubt()
		}
		return nil, err
	}
	if r.options.FooterLines == nil {
		r.footer.add(cells[r.fields[0].index:], r.place)
	}
	for i, field := range r.fields {
		switch cell := cells[field.index]; {
		case cell.Kind == table.Untyped && cell.Text == r.options.NullText:
			r.row[i] = table.Value{}
		case cell.Kind == table.Untyped || cell.Kind == table.Text:
			r.row[i] = table.Value{Kind: field.kind, Text: cell.Text}
		default:
			r.row[i] = cell
		}
	}
	if len(cells) > len(r.fields) {
		for i, cell := range cells {
			if (i >= len(r.names) || r.names[i] == "") && !isEmpty(cell) {
				return nil, table.Refuse(r.place, r.row, fmt.Errorf("field %d has a value, but no name in the header on %s: set from.header_line if the header is another, or with it name the columns in from.columns", i+1, r.header.Place))
			}
		}
	}
	if r.options.HeaderLine == 0 && len(r.fields) > 1 && r.repeatsHeader(cells) {
		return nil, &table.BadRow{Place: r.place, Values: slices.Clone(r.row), Err: fmt.Errorf("%s repeats the names of the columns: remove it, or set from.header_line", r.place)}
	}
	return r.row, nil
}

// next returns the cells of the next row of the table, with one for each of its columns.
func (r *Reader) next() ([]table.Value, error) {
	for {
		if footer := r.options.FooterLines; footer != nil && *footer > 0 && r.place.Number >= r.header.Place.Number && !r.source.HasMore(*footer) {
			return nil, io.EOF
		}
		record, err := r.source.Next()
		if err != nil && !table.IsBadRow(err) {
			return nil, err
		}
		r.place = record.Place
		switch width := len(record.Cells); {
		case r.place.Number <= r.header.Place.Number:
		case err != nil:
			return nil, err
		case IsBlank(record.Cells) && (!r.options.KeepBlankRows || !r.fits(width)):
			r.footer.gap = true
		case !r.fits(width):
			return nil, r.source.Misfit(record, len(r.names))
		default:
			return record.Cells, nil
		}
	}
}

// fits allows for delimiters at the end of only the header, or of all the rows.
func (l *Layout) fits(width int) bool {
	return width == l.rowWidth || width <= len(l.names) && width > l.fields[len(l.fields)-1].index
}

func (l *Layout) repeatsHeader(cells []table.Value) bool {
	for _, field := range l.fields {
		if field.index < len(l.header.Cells) && cells[field.index].Text != l.header.Cells[field.index].Text {
			return false
		}
	}
	return l.header.Cells != nil
}
