package grid

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// A footer is the run of totals and notes that the rows read so far end in. It is doubtful only if the file ends there too.
type footer struct {
	start table.Place
	// lines counts those of its lines that are not blank.
	lines int
	what  string
	// gap is set from a blank row until the next row of data.
	gap bool
}

var (
	totalLabel = regexp.MustCompile(`(?i)^(grand )?totals?:?$`)
	noteLabel  = regexp.MustCompile(`(?i)^((foot)?notes?|(data )?sources?) ?:|^(\*+|†|©) ?\pL.* `)
)

func isTotal(text string) bool {
	return len(text) >= len("total") && (text[0]|0x20 == 't' && text[2]|0x20 == 't' || text[0]|0x20 == 'g' && text[4]|0x20 == 'd') && totalLabel.MatchString(text)
}

// add takes the cells of a row, from its first named column on.
func (f *footer) add(cells []table.Value, place table.Place) {
	var what string
	switch {
	case len(cells) < 2:
	case isTotal(cells[0].Text):
		what = "a row of totals"
	case !IsBlank(cells[1:]) || isBlank(cells[0]) || looksLikeData(cells[0]):
	case f.gap || f.lines > 0 || noteLabel.MatchString(cells[0].Text):
		what = "a note below the table"
	}
	if what == "" {
		f.lines, f.gap = 0, false
		return
	}
	if f.lines == 0 {
		f.start, f.what = place, what
	}
	if !place.IsLine {
		f.lines++
		return
	}
	f.lines += len(slices.DeleteFunc(strings.Split(cells[0].Text, "\n"), func(text string) bool { return strings.TrimSpace(text) == "" }))
}

func (f *footer) doubt() error {
	return fmt.Errorf("%s could be %s: set from.footer_lines to %d to end the table above it, or to 0 to copy it", f.start, f.what, f.lines)
}
