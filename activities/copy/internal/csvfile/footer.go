package csvfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A footer is the run of totals and notes that the rows read so far end in. It is doubtful only if the file ends there too.
type footer struct {
	// line is where it starts, and lines how many of its lines are not blank.
	line, lines int
	what        string
	// gap is set from a blank row until the next row of data.
	gap bool
}

var (
	totalLabel = regexp.MustCompile(`(?i)^(grand )?totals?:?$`)
	noteLabel  = regexp.MustCompile(`(?i)^((foot)?notes?|(data )?sources?) ?:|^(\*+|†|©) ?\pL.* `)
)

func isTotal(f field) bool {
	return f.text != "" && (f.text[0]|0x20 == 't' || f.text[0]|0x20 == 'g') && totalLabel.MatchString(f.text)
}

// add takes the cells of a row, from its first named column on.
func (f *footer) add(cells []field, line int) {
	var what string
	switch {
	case len(cells) < 2:
	case isTotal(cells[0]):
		what = "a row of totals"
	case !isBlank(cells[1:]) || cells[0].isBlank() || looksLikeData(cells[0]):
	case f.gap || f.lines > 0 || noteLabel.MatchString(cells[0].text):
		what = "a note below the table"
	}
	if what == "" {
		*f = footer{}
		return
	}
	if f.lines == 0 {
		f.line, f.what = line, what
	}
	f.lines += len(slices.DeleteFunc(strings.Split(cells[0].text, "\n"), func(text string) bool { return strings.TrimSpace(text) == "" }))
}

func (f *footer) doubt() error {
	return fmt.Errorf("line %d could be %s: set from.footer_lines to %d to end the table above it, or to 0 to copy it", f.line, f.what, f.lines)
}
