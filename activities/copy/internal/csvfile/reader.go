// Package csvfile reads CSV as people and spreadsheets save it, and writes it as RFC 4180 has it.
package csvfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

// Options settle what the file does not.
type Options struct {
	grid.Options
	// Delimiter is found from the file if it is empty. Quote is empty if nothing is quoted.
	Delimiter, Quote string
}

// Layout is how a file is to be read.
type Layout struct {
	dialect dialect
	// preamble counts the first lines, which are not split into fields.
	preamble int
	table    *grid.Layout
}

// Inspect finds the delimiter, the header and the columns, or says which option must.
func Inspect(file lines.Text, o Options) (*Layout, error) {
	text := lines.NewReader(file)
	if err := skipPreamble(text, &o); err != nil {
		return nil, err
	}
	best, err := findDialect(text, o)
	if err != nil {
		return nil, err
	}
	var header grid.Record
	form := grid.Form{SplitAtCommas: best.delimiter == ","}
	if len(best.records) > 0 && (o.Columns == nil || o.HeaderLine > 0) {
		header = best.records[best.header]
	}
	if o.HeaderLine == 0 && o.Columns == nil {
		if err := best.records.CheckHeader(best.header, form); err != nil {
			return nil, err
		}
	}
	l := &Layout{dialect: best.dialect, preamble: text.Number}
	l.table, err = grid.Inspect(&parser{dialect: l.dialect, lines: text}, header, form, o.Options)
	return l, err
}

// Columns are all open.
func (l *Layout) Columns() []table.Column { return l.table.Columns() }

// Rows reads the file that was inspected, from its start.
func (l *Layout) Rows(file lines.Text) table.Reader {
	text := lines.NewReader(file)
	for range l.preamble {
		_, _ = text.Next() // An error comes again with the first row.
	}
	return l.table.Rows(&parser{dialect: l.dialect, lines: text})
}

// skipPreamble passes the lines above a header whose place is given, and the sep=; line that Excel reads.
func skipPreamble(text *lines.Reader, o *Options) error {
	first, _ := text.Peek(1).Next() // An error comes again with the sample.
	if delimiter, ok := strings.CutPrefix(trimEnding(first), "sep="); ok && len(delimiter) == 1 {
		o.Delimiter = cmp.Or(o.Delimiter, delimiter)
		_, _ = text.Next()
	}
	for text.Number+1 < o.HeaderLine {
		if _, err := text.Next(); errors.Is(err, io.EOF) {
			return fmt.Errorf("the file ends before line %d, which from.header_line names", o.HeaderLine)
		} else if err != nil {
			return err
		}
	}
	return nil
}
