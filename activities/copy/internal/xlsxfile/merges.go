package xlsxfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/activities/copy/internal/grid"
	"github.com/rota/rota/activities/internal/table"
)

// A merge is cells shown as one, of which the first has the value. Its columns count from 0, and its rows from 1.
type merge struct {
	left, right int
	top, bottom int64
	value       table.Value
}

// readMerges reads a sheet to its end, where they are listed, and so checks its checksum too.
func (b book) readMerges(part string) (merges []merge, err error) {
	content, err := b.open(part)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	s := scanner{from: content}
	for err = s.skipTo("mergeCells"); err == nil; {
		if err = s.next(); err != nil || s.name != "mergeCell" || s.isEnd {
			continue
		}
		first, last, _ := strings.Cut(s.find("ref"), ":")
		left, top, firstErr := excelize.CellNameToCoordinates(first)
		right, bottom, lastErr := excelize.CellNameToCoordinates(last)
		if firstErr == nil && lastErr == nil {
			merges = append(merges, merge{left: left - 1, right: right - 1, top: int64(top), bottom: int64(bottom)})
		}
		if len(merges) > 4*excelize.TotalRows {
			return nil, errors.New("the sheet has too many merged cells")
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return merges, nil
}

// joinHeader makes one record of a header with merged cells and the row that they group or reach into.
// If the lower names repeat, 2027 above Q1 is "2027 Q1".
func joinHeader(upper, lower grid.Record, merges []merge) (_ grid.Record, isJoined bool) {
	names := slices.Clone(upper.Cells)
	for _, m := range merges {
		if m.top != upper.Place.Number || m.left >= len(names) || names[m.left].Text == "" {
			continue
		}
		group := lower.Cells[m.left:min(m.right+1, len(names))]
		isGroup := len(group) > 1 && !slices.ContainsFunc(group, func(cell table.Value) bool { return cell.Text == "" })
		isJoined = isJoined || m.bottom == lower.Place.Number || isGroup && !lower.HoldsData()
		for i := range group {
			names[m.left+i] = names[m.left]
		}
	}
	var own []string
	for _, cell := range lower.Cells {
		own = append(own, cell.Text)
	}
	areDistinct := slices.Equal(own, table.Distinct(own))
	for i := range names {
		if areDistinct && own[i] != "" {
			names[i].Text = ""
		}
		names[i] = table.Value{Kind: table.Untyped, Text: strings.TrimSpace(names[i].Text + " " + lower.Cells[i].Text)}
	}
	return grid.Record{Place: lower.Place, Cells: names}, isJoined && lower.Place.Number == upper.Place.Number+1
}

// A spreader repeats the value of cells that are merged down over several rows.
type spreader struct {
	// ahead are in the order of their rows, and open have begun.
	ahead, open []merge
	// numbers is from.merged_cells.
	numbers string
}

// spread takes a row that is as wide as the table. A row with nothing of its own stays blank.
func (s *spreader) spread(row grid.Record) (err error) {
	at := row.Place.Number
	for ; len(s.ahead) > 0 && s.ahead[0].top <= at; s.ahead = s.ahead[1:] {
		if m := s.ahead[0]; m.top == at && m.bottom > at && m.left < len(row.Cells) && s.numbers != "once" {
			m.value = row.Cells[m.left]
			s.open = append(s.open, m)
		}
	}
	if len(s.open) == 0 || grid.IsBlank(row.Cells) {
		return nil
	}
	s.open = slices.DeleteFunc(s.open, func(m merge) bool { return m.bottom < at })
	for _, m := range s.open {
		if m.top == at || m.left >= len(row.Cells) {
			continue
		}
		if m.value.Kind.IsNumber() && s.numbers == "" { // An ID belongs to each row, but an amount would be counted twice.
			return fmt.Errorf("the number in %s is merged down to row %d: set from.merged_cells to repeat if it belongs to each row, or to once", cellName(m.left+1, m.top), m.bottom)
		}
		row.Cells[m.left] = m.value
	}
	return nil
}
