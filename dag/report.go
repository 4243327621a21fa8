package dag

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/rota/rota/internal/text/spelling"
)

// report gathers the faults of one file.
type report struct {
	def    *Definition
	faults Faults
	seen   map[Fault]bool    // An anchor or a default is checked wherever it is used, and reported once.
	unread map[position]bool // Values that could not be read. Further faults there would only be echoes.
	hints  int
}

func newReport(def *Definition) *report {
	return &report{def: def, seen: map[Fault]bool{}, unread: map[position]bool{}}
}

func (r *report) add(at position, message string) {
	fault := r.def.faultAt(at, message)
	if r.seen[fault] || len(r.faults) > maxFaults {
		return
	}
	r.seen[fault] = true
	if len(r.faults) == maxFaults {
		fault = r.def.faultAt(position{len(r.def.lines), 1}, fmt.Sprintf("stopped after %d faults", maxFaults))
	}
	r.faults = append(r.faults, fault)
}

// refuse reports a value that could not be read.
func (r *report) refuse(at position, format string, args ...any) {
	if !r.unread[at] {
		r.add(at, fmt.Sprintf(format, args...))
	}
	r.unread[at] = true
}

// fault reports a value, unless it was refused already.
func (r *report) fault(p place, format string, args ...any) {
	if !r.unread[p.position()] {
		r.add(p.position(), fmt.Sprintf(format, args...))
	}
}

// faultKey reports a key, whatever its value.
func (r *report) faultKey(p place, format string, args ...any) {
	r.add(p.keyPosition(), fmt.Sprintf(format, args...))
}

// faultIn reports a part of a value, pointing at that part if it stands in the file as it is.
func (r *report) faultIn(p place, part, format string, args ...any) {
	at := p.position()
	if r.unread[at] || len(r.faults) > maxFaults {
		return
	}
	part, _, _ = strings.Cut(part, "\n")
	last := min(at.line+strings.Count(p.value.text, "\n")+1, len(r.def.lines))
	for line, skip := at.line, at.column-1; line <= last; line, skip = line+1, 0 {
		letters := []rune(r.def.line(line))
		if before, _, found := strings.Cut(string(letters[min(skip, len(letters)):]), part); found {
			at = position{line, skip + utf8.RuneCountInString(before) + 1}
			break
		}
	}
	r.add(at, fmt.Sprintf(format, args...))
}

// hint suggests a spelling. It gives up in a file with very many faults, as each searches every name.
func (r *report) hint(word string, known iter.Seq[string]) string {
	const most = 100
	if r.hints++; r.hints > most || len(word) > maxName {
		return ""
	}
	return spelling.Hint(word, known)
}
