package script

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/rota/rota/internal/text/spelling"
)

// Quote writes the parts of a name, such as a schema and a table, so that no character of theirs is code.
func (d Dialect) Quote(parts ...string) string {
	mark := "`" // SQLite takes an unknown name in double quotes for a string.
	if d == Postgres {
		mark = `"`
	}
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = mark + strings.ReplaceAll(part, mark, mark+mark) + mark
	}
	return strings.Join(quoted, ".")
}

const slotPattern = `\{\{[ \t]*([\pL_][\pL\p{Nd}_-]*)[ \t]*\}\}`

var slotAtStart, slotAnywhere = regexp.MustCompile(`^` + slotPattern), regexp.MustCompile(slotPattern)

// FillIdentifiers replaces each {{key}} outside quotes and comments by the quoted name that the key has.
func FillIdentifiers(d Dialect, text string, names map[string][]string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	var filled strings.Builder
	for line, previous := 1, byte(0); text != ""; {
		written, replacement, err := d.nextFilled(text, previous, names)
		if err != nil {
			return "", fmt.Errorf("line %d: %w", line, err)
		}
		filled.WriteString(replacement)
		line, previous, text = line+strings.Count(written, "\n"), written[len(written)-1], text[len(written):]
	}
	return filled.String(), nil
}

// nextFilled returns the token or the {{key}} that starts text, and what takes its place.
func (d Dialect) nextFilled(text string, previous byte, names map[string][]string) (written, replacement string, err error) {
	if strings.HasPrefix(text, "${{") {
		return "", "", errors.New("${{ }} is not allowed in SQL, where data could become code: write :name and set args, or {{name}} and set identifiers")
	}
	if !strings.HasPrefix(text, "{{") {
		kind, length, err := d.scan(text, previous)
		if err == nil && kind == symbol {
			err = refuseQuotedSlot(text[:length], names)
		}
		return text[:length], text[:length], err
	}
	slot := slotAtStart.FindStringSubmatch(text)
	if slot == nil {
		return "", "", errors.New("{{ }} holds one key of identifiers, as in {{table}}, and no expression")
	}
	name, rest := names[slot[1]], text[len(slot[0]):]
	joins := func(c byte) bool { return isWordPart(c) || strings.IndexByte("\"`'{}$&", c) >= 0 }
	switch {
	case name == nil:
		return "", "", fmt.Errorf("identifiers has no %s%s", slot[1], spelling.Hint(slot[1], maps.Keys(names)))
	case joins(previous) || rest != "" && joins(rest[0]): // orders_"eu" is the table orders_, with an alias.
		return "", "", fmt.Errorf("%s stands for a whole name, so nothing may be joined to it: put the rest of the name in its value", slot[0])
	}
	return slot[0], d.Quote(name...), nil
}

// refuseQuotedSlot keeps WHERE table_name = '{{table}}' from matching nothing in silence.
func refuseQuotedSlot(token string, names map[string][]string) error {
	if len(token) == 1 {
		return nil
	}
	for _, slot := range slotAnywhere.FindAllStringSubmatch(token, -1) {
		if names[slot[1]] != nil {
			return fmt.Errorf("%s is within quotes, where it is not replaced: leave them out for a name, or pass a value in args", slot[0])
		}
	}
	return nil
}
