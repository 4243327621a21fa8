// Package csvfile reads CSV as people and spreadsheets save it, and writes it as RFC 4180 has it.
package csvfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

// Options settle what the file does not.
type Options struct {
	// Delimiter is found from the file if it is empty. Quote is empty if nothing is quoted.
	Delimiter, Quote string
	// NullText, unquoted, is NULL.
	NullText string
	// HeaderLine counts from 1. It is found from the file if it is 0.
	HeaderLine int
	// Columns replace the header if HeaderLine is set. Otherwise the file has none.
	Columns       []string
	KeepBlankRows bool
	// FooterLines are left out at the end, blank ones aside. If it is nil, totals or notes at the end are an error.
	FooterLines *int
}

// Reader is a table.Reader.
type Reader struct {
	parser
	options    Options
	headerLine int
	// names has an entry for each field. A field with no name must be blank, and is no column.
	names   []string
	columns []table.Column
	row     []table.Value
	footer  footer
}

// NewReader reads up to the first row of data.
func NewReader(text *lines.Reader, o Options) (*Reader, error) {
	if err := skipPreamble(text, &o); err != nil {
		return nil, err
	}
	l, err := findLayout(text, o)
	if err != nil {
		return nil, err
	}
	r := &Reader{parser: parser{lines: text, delimiter: l.delimiter, quote: o.Quote, padded: l.padded}, options: o, names: o.Columns}
	if len(l.records) > 0 && (o.Columns == nil || o.HeaderLine > 0) {
		if err := r.readHeader(l.records[l.header]); err != nil {
			return nil, err
		}
	}
	for _, name := range r.names {
		if name == "" {
			continue
		}
		if slices.ContainsFunc(r.columns, func(c table.Column) bool { return strings.EqualFold(c.Name, name) }) {
			return nil, fmt.Errorf("line %d: two columns are named %q: name them all in from.columns, with from.header_line: %[1]d", r.headerLine, name)
		}
		r.columns = append(r.columns, table.Column{Name: name, Type: table.Type{Kind: table.Untyped}, Open: true})
	}
	if len(r.columns) == 0 {
		return nil, fmt.Errorf("line %d names no column: set from.header_line", r.headerLine)
	}
	return r, nil
}

func (r *Reader) readHeader(header numbered) error {
	for r.headerLine = header.line; r.start < header.line; {
		if _, err := r.next(); err != nil {
			return err
		}
	}
	if r.names == nil {
		for _, f := range header.fields {
			r.names = append(r.names, strings.Join(strings.Fields(f.text), " "))
		}
	}
	return nil
}

// Columns are all open: CSV has no types.
func (r *Reader) Columns() []table.Column { return r.columns }

// Place is the line on which the last row began.
func (r *Reader) Place() table.Place { return table.Line(r.start) }

// Read returns the next row, or io.EOF.
func (r *Reader) Read() ([]table.Value, error) {
	record, err := r.nextRow()
	if errors.Is(err, io.EOF) && r.footer.lines > 0 {
		return nil, r.footer.doubt()
	} else if err != nil {
		return nil, err
	}
	if err := r.checkShape(record); err != nil {
		return nil, &table.BadRow{Place: r.Place(), Text: r.text(record), Err: err}
	}
	if r.options.FooterLines == nil {
		r.footer.add(record[slices.Index(r.names, r.columns[0].Name):], r.start)
	}
	r.row = r.row[:0]
	for i, f := range record {
		switch {
		case r.names[i] == "" && strings.TrimSpace(f.text) != "":
			return nil, fmt.Errorf("line %d: field %d has a value, but no name in the header on line %d: set from.header_line if the header is another, or with it name the columns in from.columns", r.start, i+1, r.headerLine)
		case r.names[i] == "":
		case !f.quoted && f.text == r.options.NullText:
			r.row = append(r.row, table.Value{})
		default:
			r.row = append(r.row, table.Value{Kind: table.Untyped, Text: f.text})
		}
	}
	return r.row, nil
}

func (r *Reader) nextRow() ([]field, error) {
	for {
		if footer := r.options.FooterLines; footer != nil && *footer > 0 && !r.hasMore(*footer) {
			return nil, io.EOF
		}
		record, err := r.next()
		if err != nil || !isBlank(record) || r.options.KeepBlankRows && len(record) == len(r.names) {
			return record, err
		}
		r.footer.gap = true
	}
}

func (r *Reader) hasMore(count int) bool { return r.lines.HasMore(count, " \t\r\n"+r.delimiter) }

func (r *Reader) checkShape(record []field) error {
	switch {
	case len(record) < len(r.names) && strings.Join(r.names[len(record):], "") == "": // Only the header ends in a delimiter.
	case len(record) != len(r.names):
		return fmt.Errorf("line %d has %d fields, not %d, when split at %q: mend the line, or set from.delimiter, from.header_line or from.footer_lines", r.start, len(record), len(r.names), r.delimiter)
	case r.options.HeaderLine == 0 && len(record) > 1 && slices.EqualFunc(record, r.names, func(f field, name string) bool { return f.text == name }):
		return fmt.Errorf("line %d repeats the names of the columns: remove it, or set from.header_line", r.start)
	}
	return nil
}

func (r *Reader) text(record []field) string {
	texts := make([]string, len(record))
	for i, f := range record {
		texts[i] = f.text
	}
	return strings.Join(texts, r.delimiter)
}
