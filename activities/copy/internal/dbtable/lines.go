package dbtable

import (
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// PostgreSQL's COPY and MySQL's LOAD DATA read the same lines: fields between tabs, with escapes.
const nullField = `\N`

var (
	escapes   = [256]byte{'\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}
	unescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t")
)

func appendField(line []byte, v table.Value) []byte {
	switch v.Kind {
	case table.Null:
		return append(line, nullField...)
	case table.Int, table.Decimal, table.Float, table.Bool:
		return append(line, v.Text...)
	}
	start := 0
	for i := range len(v.Text) {
		if escape := escapes[v.Text[i]]; escape != 0 {
			line, start = append(append(line, v.Text[start:i]...), '\\', escape), i+1
		}
	}
	return append(line, v.Text[start:]...)
}

func (l *loader) endField(line []byte, column int) []byte {
	if column == len(l.names)-1 {
		return append(line, '\n')
	}
	return append(line, '\t')
}
