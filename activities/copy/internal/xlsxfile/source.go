package xlsxfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/internal/table"
)

// A source is a grid.Source of a sheet's rows, with none missing and none narrower than the table.
type source struct {
	cells    *cells
	width    int
	spreader spreader
	// number is that of the row last given.
	number int64
	// ahead have been read from the cells, and not yet given.
	ahead []stored
	blank []table.Value
}

type stored struct {
	grid.Record
	// fault makes the row bad, and err ends the sheet.
	fault, err error
}

func (s *source) read() stored {
	record, err := s.cells.nextRow()
	if !slices.ContainsFunc(record.Cells, func(cell table.Value) bool { return cell.Text != "" }) { // Formulas that give "" fill many a sheet.
		record.Cells = record.Cells[:0]
	}
	for len(record.Cells) > s.width && strings.TrimSpace(record.Cells[len(record.Cells)-1].Text) == "" {
		record.Cells = record.Cells[:len(record.Cells)-1]
	}
	record.Cells = padded(record.Cells, s.width)
	return stored{record, s.cells.fault, err}
}

func padded(cells []table.Value, width int) []table.Value {
	for len(cells) < width {
		cells = append(cells, table.Value{})
	}
	return cells
}

func (s *source) keep(row stored) {
	row.Cells = slices.Clone(row.Cells)
	s.ahead = append(s.ahead, row)
}

func (s *source) Next() (grid.Record, error) {
	var row stored
	if len(s.ahead) > 0 {
		row = s.ahead[0]
	} else if row = s.read(); row.err == nil && row.Place.Number > s.number+1 {
		s.keep(row)
	}
	if row.err != nil {
		return grid.Record{}, row.err
	}
	if s.number++; s.number < row.Place.Number {
		s.blank = padded(s.blank[:0], s.width)
		return grid.Record{Place: table.Row(s.number), Cells: s.blank}, nil
	}
	if len(s.ahead) > 0 {
		s.ahead = s.ahead[1:]
	}
	if err := s.spreader.spread(row.Record); err != nil {
		return row.Record, err
	}
	if row.fault != nil {
		return row.Record, badRow(row.Record, row.fault)
	}
	return row.Record, nil
}

func (s *source) HasMore(count int) bool {
	for i := 0; count >= 0; i++ {
		if i == len(s.ahead) {
			s.keep(s.read())
		}
		if row := s.ahead[i]; row.err != nil {
			return !errors.Is(row.err, io.EOF)
		} else if !grid.IsBlank(row.Cells) {
			count--
		}
	}
	return true
}

func (s *source) Misfit(r grid.Record, _ int) error {
	return badRow(r, fmt.Errorf("cell %s has a value, but is outside the table's columns: clear it, or give its column a name", cellName(len(r.Cells), r.Place.Number)))
}

func badRow(r grid.Record, cause error) error {
	texts := make([]string, len(r.Cells))
	for i, cell := range r.Cells {
		texts[i] = cell.Text
	}
	return &table.BadRow{Place: r.Place, Text: strings.Join(texts, "\t"), Err: fmt.Errorf("%s: %w", r.Place, cause)}
}
