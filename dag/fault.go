package dag

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/rota/rota/internal/text/excerpt"
)

// Fault is one thing wrong in a file. Line and Column count characters from 1.
type Fault struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Source  string `json:"source,omitempty"` // The offending line, unless it is too long to show.
}

// Error returns "file:line:column: message".
func (f Fault) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}

// Faults is every fault that was found.
type Faults []Fault

// Error prints each fault, with the offending line and a caret below it.
func (faults Faults) Error() string {
	var lines []string
	for _, f := range faults {
		lines = append(lines, f.Error())
		if strings.TrimSpace(f.Source) != "" {
			source := strings.Map(printable, f.Source)
			lines = append(lines, "    "+source, "    "+padding(source, f.Column)+"^")
		}
	}
	return strings.Join(lines, "\n")
}

func (faults Faults) sort() {
	slices.SortStableFunc(faults, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}

// printable keeps a file's control characters away from the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}

// padding is as wide on a terminal as what stands before the column.
func padding(line string, column int) string {
	var pad strings.Builder
	for i, r := range []rune(line) {
		kind := width.LookupRune(r).Kind()
		switch {
		case i+1 >= column:
			return pad.String()
		case r == '\t':
			pad.WriteByte('\t')
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			pad.WriteString("  ")
		default:
			pad.WriteByte(' ')
		}
	}
	return pad.String()
}

// quote shows a user's text in a message, cut short if it is long.
func quote(text string) string { return strconv.Quote(shorten(text)) }

func shorten(text string) string { return excerpt.Of(text, 80) }

// oneOf lists choices as "a, b or c".
func oneOf[S ~string](choices []S) string {
	var text strings.Builder
	for i, choice := range choices {
		if i > 0 && i == len(choices)-1 {
			text.WriteString(" or ")
		} else if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(string(choice))
	}
	return text.String()
}
