package grid

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rota/rota/activities/internal/table"
)

// The most records above a header that are more than titles, and below it that are weighed.
const maxPreamble, weighedRows = 30, 20

// Sample is the first records of a file that are not blank.
type Sample []Record

// Filled counts the cells that hold anything.
func (r Record) Filled() (count int) {
	for _, cell := range r.Cells {
		if !isEmpty(cell) {
			count++
		}
	}
	return count
}

func (r Record) cell(i int) table.Value {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return table.Value{}
}

func (r Record) firstFilled() int {
	return max(slices.IndexFunc(r.Cells, func(cell table.Value) bool { return !isEmpty(cell) }), 0)
}

// HoldsData reports whether any cell is a number or a date.
func (r Record) HoldsData() bool { return slices.ContainsFunc(r.Cells, looksLikeData) }

// IsLabelled reports whether a record is such as "Account:,123".
func (r Record) IsLabelled() bool {
	return r.Filled() <= 2 && strings.HasSuffix(strings.TrimSpace(r.cell(r.firstFilled()).Text), ":")
}

func looksLikeData(cell table.Value) bool {
	text := strings.TrimSpace(cell.Text)
	withPoint, withComma := table.Readings(text)
	_, kind := table.ParseTime(text)
	return withPoint || withComma || kind != table.Null
}

// isFigure also takes what only an option can read, such as 01/02/2027 or $5.
func isFigure(cell table.Value) bool {
	return looksLikeData(cell) || strings.ContainsAny(cell.Text, "0123456789") && !strings.ContainsFunc(cell.Text, unicode.IsLetter)
}

// Header returns the index of the likeliest header.
func (s Sample) Header() int {
	first := 0
	for first < len(s) && s.isTitle(first) {
		first++
	}
	if first == len(s) {
		return 0
	}
	for i := first + 1; i < min(len(s), first+maxPreamble); i++ {
		if !s[i].HoldsData() && s.namesFigures(i) && s.endsPreamble(i) {
			return i
		}
	}
	return first
}

// A title fills one cell. So does the header of an index and one column.
func (s Sample) isTitle(i int) bool {
	if s[i].Filled() > 1 {
		return false
	}
	return i+1 == len(s) || s[i+1].Filled() != 2 || s[i].firstFilled() != s[i+1].firstFilled()+1 || s.isSetApart(i+1) || s.namesFigures(i+1) && !s[i+1].HoldsData()
}

func (s Sample) isSetApart(i int) bool { return s[i].Place.Number > s[i-1].Place.Number+1 }

// endsPreamble reports whether all above a record are labelled values or comments, or are clearly narrower.
func (s Sample) endsPreamble(i int) bool {
	width := s[i].Filled()
	if above := s[i-1]; above.Filled() > 1 && !above.IsLabelled() && !s.isSetApart(i) && above.firstFilled() < s[i].firstFilled() {
		return false // It names a column that the record does not, so the two are one header.
	}
	return !slices.ContainsFunc(s[:i], func(r Record) bool {
		isComment, count := strings.HasPrefix(r.cell(0).Text, "# ") && len(r.Cells) != len(s[i].Cells), r.Filled()
		return !r.IsLabelled() && !isComment && 2*count > width && (count >= width || !s.isSetApart(i))
	})
}

func (s Sample) below(i int) Sample { return s[i+1 : min(len(s), i+1+weighedRows)] }

// namesFigures reports whether a record has a word above a column of numbers or dates, as only a header would.
func (s Sample) namesFigures(i int) bool {
	for column, name := range s[i].Cells {
		if isEmpty(name) || isFigure(name) || table.IsStray(strings.TrimSpace(name.Text)) {
			continue
		}
		figures, words := 0, 0
		for _, r := range s.below(i) {
			switch cell := r.cell(column); {
			case isFigure(cell):
				figures++
			case !isEmpty(cell) && !table.IsStray(strings.TrimSpace(cell.Text)) && !isTotal(cell.Text) && r.Filled() > 1:
				words++
			}
		}
		if figures > 0 && words == 0 {
			return true
		}
	}
	return false
}

// namesPeriods reports whether the figures in a record are years, dates or a count from 0 or 1, and those below are not.
func (s Sample) namesPeriods(i int) bool {
	var columns []int
	for column, cell := range s[i].Cells {
		if looksLikeData(cell) {
			columns = append(columns, column)
		}
	}
	all := func(r Record, is func(n int, text string) bool) bool {
		for n, column := range columns {
			if !is(n, strings.TrimSpace(r.cell(column).Text)) || n > 0 && r.cell(column).Text == r.cell(columns[n-1]).Text {
				return false
			}
		}
		return true
	}
	within := func(least, most int) func(int, string) bool {
		return func(_ int, text string) bool {
			number, err := strconv.Atoi(text)
			return err == nil && least <= number && number <= most
		}
	}
	isDate := func(_ int, text string) bool {
		_, kind := table.ParseTime(text)
		return kind != table.Null
	}
	counts := func(from int) func(int, string) bool {
		return func(n int, text string) bool { return len(columns) > 2 && text == strconv.Itoa(from+n) }
	}
	isYear, mayBeYear := within(1800, 2200), within(1800, 2200)
	if len(columns) == 1 { // One year could be an amount.
		mayBeYear = within(100, 99999)
	}
	for _, period := range [][2]func(int, string) bool{{isYear, mayBeYear}, {isDate, isDate}, {counts(0), counts(0)}, {counts(1), counts(1)}} {
		if all(s[i], period[0]) && len(s.below(i)) > 0 && !slices.ContainsFunc(s.below(i), func(r Record) bool { return all(r, period[1]) }) {
			return true
		}
	}
	return false
}

// CheckHeader refuses to take a row of data for the header or for a title, or a title for the header.
func (s Sample) CheckHeader(i int, form Form) error {
	header, rows := s[i], s[i+1:]
	isSure := s.namesFigures(i)
	if at := slices.IndexFunc(header.Cells, looksLikeData); at >= 0 && !isSure && !s.namesPeriods(i) {
		return fmt.Errorf("%s does not look like a header, as it holds %q: set from.header_line to the header's line, or from.columns if there is none", header.Place, header.Cells[at].Text)
	}
	doubt := func(title, header Record) error {
		return fmt.Errorf("%s could be the header, or a title above a header on %s: set from.header_line", title.Place, header.Place)
	}
	if i > 0 {
		title := s[i-1]
		aboveData := slices.ContainsFunc(rows, Record.HoldsData)
		// One word above lists such as a|b|c is as likely the header of a single column.
		aboveLists := !form.SplitAtCommas && len(strings.Fields(title.cell(0).Text)) == 1
		if len(title.Cells) == 1 && !s.isSetApart(i) && !aboveData && (len(header.Cells) < 3 || aboveLists || len(rows) < i) {
			return doubt(s[0], header)
		}
	}
	if len(rows) < 2 {
		return nil
	}
	// Only a header's first name is often missing.
	hasGaps := rows[0].Filled() > header.Filled()+1 || rows[0].Filled() > header.Filled() && header.firstFilled() == rows[0].firstFilled()
	if hasGaps && len(header.Cells) >= len(rows[0].Cells) && !rows[0].HoldsData() {
		return doubt(header, rows[0])
	}
	if isSure && header.Filled() > 1 {
		return nil
	}
	if i == 0 && header.Filled() == 1 && s.isSetApart(1) && !s.isSetApart(2) && !rows[0].HoldsData() {
		return doubt(header, rows[0])
	}
	for later := i + 1; later < min(len(s), i+maxPreamble); later++ {
		if s.isSetApart(later) && !s[later].HoldsData() && s[later].Filled() > 1 && s.namesFigures(later) {
			return doubt(header, s[later])
		}
	}
	return nil
}
