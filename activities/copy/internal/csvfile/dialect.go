package csvfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/copy/internal/lines"
	"github.com/rota/rota/activities/internal/table"
)

var delimiters = []string{",", ";", "\t", "|"}

// A reading is how the start of a file reads in one dialect.
type reading struct {
	dialect
	records grid.Sample
	// header is an index of the records.
	header int
	// err is the first fault, or else what ended the sample.
	err error
}

func findDialect(text *lines.Reader, o Options) (reading, error) {
	candidates := delimiters
	if o.Delimiter != "" {
		candidates = []string{o.Delimiter}
	}
	readings := make([]reading, len(candidates))
	for i, delimiter := range candidates {
		readings[i] = sample(text, dialect{delimiter, o.Quote, false}, o)
		if readings[i].hasPaddedHeader() && o.Columns == nil {
			readings[i] = sample(text, dialect{delimiter, o.Quote, true}, o)
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return b.agreement() - a.agreement() })
	best := readings[0]
	switch {
	case len(best.records) == 0 && !errors.Is(best.err, io.EOF) && (o.Columns == nil || !table.IsBadRow(best.err)):
		return best, best.err
	case len(best.records) == 0 && o.Columns == nil:
		return best, errors.New("there is no header line")
	case len(readings) > 1 && best.agreement() > 0 && best.agreement() == readings[1].agreement():
		return best, fmt.Errorf("%s: both %q and %q could be the delimiter: set from.delimiter", best.records[best.header].Place, best.delimiter, readings[1].delimiter)
	}
	return best, nil
}

func sample(text *lines.Reader, d dialect, o Options) reading {
	r := reading{dialect: d}
	p := parser{dialect: d, lines: text.Peek(grid.SampleSize)}
	for r.err == nil {
		var record grid.Record
		if record, r.err = p.Next(); !grid.IsBlank(record.Cells) {
			r.records = append(r.records, grid.Record{Place: record.Place, Cells: slices.Clone(record.Cells)})
		}
	}
	if o.HeaderLine == 0 && o.Columns == nil {
		r.header = r.records.Header()
	}
	return r
}

func (r reading) hasPaddedHeader() bool {
	if len(r.records) == 0 || len(r.records[r.header].Cells) < 2 {
		return false
	}
	return !slices.ContainsFunc(r.records[r.header].Cells[1:], func(cell table.Value) bool {
		return cell.Kind == table.Text || !strings.HasPrefix(cell.Text, " ")
	})
}

// agreement scores a delimiter by the records that are as wide as the header, less the titles that it needs.
func (r reading) agreement() (score int) {
	for _, record := range r.records[r.header:] {
		width, want := len(record.Cells), len(r.records[r.header].Cells)
		if want > 1 && (width == want || width == want+1 && grid.IsBlank(record.Cells[want:])) {
			score += grid.SampleSize
		}
	}
	return max(score-r.header, 0)
}
