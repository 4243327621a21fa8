// Package xlsxfile reads a table from a sheet of an Excel workbook, and writes one.
package xlsxfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/internal/table"
)

// Options settle what the workbook does not.
type Options struct {
	grid.Options
	// Sheet is a name, or else a position from 1. If it is empty, only one sheet may hold a table.
	Sheet string
	// MergedCells is repeat or once. If it is empty, text and dates are repeated, and a number is an error.
	MergedCells string
	// ErrorsAsNull is for cells such as #DIV/0!, which otherwise make a bad row.
	ErrorsAsNull bool
	// Admit may refuse the workbook by the size to which it unpacks.
	Admit func(size uint64) error
}

// Layout is how a workbook is to be read.
type Layout struct {
	outline
	options Options
	sheet   sheet
	width   int
	merges  []merge
	table   *grid.Layout
}

// Inspect finds the sheet, the header and the columns, or says which option must.
func Inspect(file *io.SectionReader, o Options) (*Layout, error) {
	b, err := openBook(file)
	if err != nil {
		return nil, err
	}
	for _, part := range b.File {
		if err := o.Admit(part.UncompressedSize64); err != nil {
			return nil, err
		}
	}
	l := &Layout{options: o}
	if l.outline, err = b.readOutline(); err != nil {
		return nil, err
	}
	shared, err := b.readShared(l.sharedPart)
	if err != nil {
		return nil, err
	}
	sample, err := l.chooseSheet(b, shared)
	if err != nil {
		return nil, err
	}
	if err := l.inspectSheet(b, shared, sample); err != nil {
		return nil, fmt.Errorf("sheet %q: %w", l.sheet.name, err)
	}
	return l, nil
}

// Columns are all open.
func (l *Layout) Columns() []table.Column { return l.table.Columns() }

// Sheets names the one that is read, and lists them all.
func (l *Layout) Sheets() (read, all string) { return l.sheet.name, listSheets(l.sheets) }

// Rows reads the workbook that was inspected.
func (l *Layout) Rows(file *io.SectionReader) (table.Reader, error) {
	b, err := openBook(file)
	if err != nil {
		return nil, err
	}
	shared, err := b.readShared(l.sharedPart)
	if err != nil {
		return nil, err
	}
	source, err := l.open(b, shared, l.sheet)
	if err != nil {
		return nil, err
	}
	source.cells.from = readAhead(source.cells.from)
	return l.table.Rows(source), nil
}

// open gives a source that needs no closing, as it holds only memory.
func (l *Layout) open(b book, shared sharedStrings, s sheet) (*source, error) {
	content, err := b.open(s.part)
	return &source{
		cells: &cells{scanner: scanner{from: content}, outline: &l.outline, shared: shared, options: &l.options},
		width: l.width, spreader: spreader{ahead: l.merges, numbers: l.options.MergedCells},
	}, err
}

// sample returns the first rows that are not blank, from the header on if that is given, all of one width.
func (l *Layout) sample(b book, shared sharedStrings, s sheet) (sample grid.Sample, err error) {
	source, err := l.open(b, shared, s)
	if err != nil {
		return nil, err
	}
	width := 0
	for len(sample) < grid.SampleSize {
		row := source.read()
		if errors.Is(row.err, io.EOF) {
			break
		} else if row.err != nil {
			return nil, fmt.Errorf("sheet %q: %w", s.name, row.err)
		}
		if row.Place.Number >= int64(l.options.HeaderLine) && !grid.IsBlank(row.Cells) {
			sample, width = append(sample, grid.Record{Place: row.Place, Cells: slices.Clone(row.Cells)}), max(width, len(row.Cells))
		}
	}
	for i := range sample {
		sample[i].Cells = padded(sample[i].Cells, width)
	}
	return sample, nil
}

func (l *Layout) chooseSheet(b book, shared sharedStrings) (best grid.Sample, err error) {
	if name := l.options.Sheet; name != "" {
		i := slices.IndexFunc(l.sheets, func(s sheet) bool { return strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) })
		if position, err := strconv.Atoi(name); i < 0 && err == nil && position <= len(l.sheets) {
			i = position - 1
		}
		if i < 0 {
			return nil, fmt.Errorf("the workbook has no sheet %q, only %s", name, listSheets(l.sheets))
		}
		l.sheet = l.sheets[i]
		return l.sample(b, shared, l.sheet)
	}
	var found []sheet
	bestRank := -1
	for _, s := range l.sheets {
		if !s.isVisible {
			continue
		}
		sample, err := l.sample(b, shared, s)
		if err != nil {
			return nil, err
		}
		if rank := rank(sample); rank > bestRank {
			found, best, bestRank = []sheet{s}, sample, rank
		} else if rank == bestRank && rank > 0 && (holdsData(sample) || !holdsData(best)) { // Words alone, after a table of figures, describe it.
			found = append(found, s)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("every sheet is hidden: set from.sheet to one of %s", listSheets(l.sheets))
	} else if len(found) > 1 {
		return nil, fmt.Errorf("the table could be on any of the sheets %s: set from.sheet", listSheets(found))
	}
	l.sheet = found[0]
	return best, nil
}

// rank is 2 for a sheet with several columns, 1 for one with only notes or a single column, and 0 for an empty one.
func rank(sample grid.Sample) int {
	if slices.ContainsFunc(sample, func(r grid.Record) bool { return r.Filled() > 1 && !r.IsLabelled() }) {
		return 2
	}
	return min(len(sample), 1)
}

func holdsData(sample grid.Sample) bool { return slices.ContainsFunc(sample, grid.Record.HoldsData) }

func listSheets(sheets []sheet) string {
	names := make([]string, len(sheets))
	for i, s := range sheets {
		names[i] = s.name
	}
	return strings.Join(names, ", ")
}

func (l *Layout) inspectSheet(b book, shared sharedStrings, sample grid.Sample) error {
	merges, err := b.readMerges(l.sheet.part)
	if err != nil {
		return err
	}
	header, err := l.findHeader(sample, merges)
	if err != nil {
		return err
	}
	if l.width = len(header.Cells); l.options.Columns != nil {
		l.width = len(l.options.Columns)
	}
	l.merges = slices.DeleteFunc(merges, func(m merge) bool { return m.top <= header.Place.Number || m.top == m.bottom })
	source, err := l.open(b, shared, l.sheet)
	if err != nil {
		return err
	}
	l.table, err = grid.Inspect(source, header, grid.Form{IsSheet: true}, l.options.Options)
	return err
}

func (l *Layout) findHeader(sample grid.Sample, merges []merge) (grid.Record, error) {
	switch o := l.options; {
	case o.Columns != nil && (o.HeaderLine == 0 || len(sample) == 0):
		return grid.Record{}, nil
	case len(sample) == 0:
		return grid.Record{}, errors.New("there is no header row")
	case o.HeaderLine > 0:
		return sample[0], nil
	}
	i := sample.Header()
	for upper := max(i-1, 0); upper <= i && upper+1 < len(sample); upper++ {
		if joined, ok := joinHeader(sample[upper], sample[upper+1], merges); ok && sample[upper].Filled() > 1 {
			return joined, nil
		}
	}
	return sample[i], sample.CheckHeader(i, grid.Form{IsSheet: true})
}
