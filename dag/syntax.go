package dag

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// A trap is a common way to break YAML. Its first group marks the place in the line.
var traps = []struct {
	error, line *regexp.Regexp
	advice      string
}{
	{re(`UTF-8|Unicode`), re(`(\x{FFFD})`), "the file is not UTF-8: save it as UTF-8"},
	{re(`control characters`), re(`([^\t\P{Cc}])`), "a control character cannot stand in a file; if it is UTF-16, save it as UTF-8"},
	{re(``), re(`^ *(\t)`), "YAML cannot be indented with tabs: use spaces"},
	{re(``), re(`^ *([\x{A0}\x{3000}])`), "this is a no-break or full-width space: indent with plain spaces"},
	{re(``), re(`^[ \-]*[\w-]+:([\x{A0}\x{3000}])`), "this is a no-break or full-width space: a key needs a plain space after its colon"},
	{re(`alphabetic|unknown anchor`), re(`(?:[:\-,] +|\[)(\*[ /])`), `YAML reads a leading * as an alias: put the cron expression in quotes, as in "*/5 * * * *"`},
	{re(`expected ',' or`), re(`(?:^|[^"'])(\$\{\{)`), `inside { } or [ ], an expression must be in quotes: "${{ ... }}"`},
	{re(`cannot start any token`), re("(?:[:\\-,] +|\\[)([@`%])"), "a value that starts with this character must be in quotes"},
	{re(`escape|hexdecimal`), re(`(\\)`), `in double quotes \ starts an escape: use single quotes, or write \\`},
	{re(``), re(`^[ \-]*[^\s:"'#]+(：)`), "this is a full-width colon: write : and a space"},
	{re(`mapping values`), re(`: .*?(:)(?: |$)`), `a value that holds ": " must be in quotes, or in a block after |`},
	{re(`expected ':'|mapping values`), re(`^ *[\w-]+(:)\S`), "a key needs a space after its colon"},
	{re(`end of stream`), re(`(["'])`), "this quote is never closed"},
	{re(``), re(`^[ \-]*[\w-]+: +(!)`), "YAML reads a leading ! as a tag: put the value in quotes"},
	{re(`expected key|alphabetic`), re(`^[ \-]*[\w-]+: +(["'\[{]).*["'\]}] *[^\s#"'\]}]`), "a value that starts with a quote or a bracket must end with it: put it all in quotes, or in a block after |"},
	{re(`expected key|expected '-'|mapping values`), re(`(\S)`), "this line does not fit those above it: check its indentation, and that each key ends with a colon and a space"},
}

var re = regexp.MustCompile

// syntaxFault reports a file that is not YAML, naming the likely cause.
func (r *report) syntaxFault(source []byte, read int, err error) {
	number := failingLine(source, read, err)
	line, message := r.def.line(number), yamlError.ReplaceAllString(err.Error(), "")
	if strings.Contains(message, "max depth") {
		r.refuse(position{number, 1}, "values are nested more than %d deep", maxDepth)
		return
	}
	for _, trap := range traps {
		if match := trap.line.FindStringSubmatchIndex(line); match != nil && trap.error.MatchString(message) {
			r.add(position{number, utf8.RuneCountInString(line[:match[2]]) + 1}, trap.advice)
			return
		}
	}
	indent := len(line) - len(strings.TrimLeft(line, " "))
	r.add(position{number, indent + 1}, "this is not valid YAML: "+message)
}

// failingLine finds the first line with which the file fails in this way. The library often names
// the line where the enclosing block starts, or none, but it stops reading soon after the fault.
func failingLine(source []byte, read int, err error) int {
	const lookBack = 2 << 10
	start := max(read-lookBack, 0)
	var ends []int
	for i := start; i < read; i++ {
		if source[i] == '\n' || i == read-1 {
			ends = append(ends, i+1)
		}
	}
	found := sort.Search(len(ends)-1, func(i int) bool {
		_, _, again := parseYAML(source[:ends[i]])
		return again != nil && again.Error() == err.Error()
	})
	if named := yamlError.FindStringSubmatch(err.Error()); found == 0 && start > 0 && named != nil {
		// It starts further back, as an open quote does.
		if line, err := strconv.Atoi(named[1]); err == nil {
			return line
		}
	}
	return bytes.Count(source[:start], []byte("\n")) + found + 1
}
