package script

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/rota/rota/activities/internal/table"
)

// A writer builds a statement in its driver's own placeholders. No argument's text enters the SQL.
type writer struct {
	dialect Dialect
	sql     []byte
	args    []any
	// positions gives the index in args of each placeholder, by its token.
	positions map[int]int
}

var openIn = regexp.MustCompile(`(?i)\b(NOT\s+)?IN\s*\(\s*$`)

func (w *writer) argument(raw json.RawMessage, following []token) {
	var list []json.RawMessage
	if raw[0] == '[' && json.Unmarshal(raw, &list) == nil && len(list) == 0 && openIn.Match(w.sql) {
		w.emptyList()
		return
	}
	next := slices.IndexFunc(following, func(t token) bool { return t.kind != blank })
	v := table.FromJSON(raw)
	if w.dialect == Postgres && v.Kind == table.Text && next >= 0 && strings.EqualFold(following[next].text, "IS") {
		w.placeholder(v.Text, "text") // IS NULL gives the server no type to infer.
		return
	}
	w.value(v)
}

func (w *writer) emptyList() {
	// Only SQLite has IN (), and IN (NULL) would make NOT IN match nothing.
	switch {
	case w.dialect == MySQL:
		w.sql = append(w.sql, "SELECT NULL FROM DUAL WHERE FALSE"...)
	case w.dialect == Postgres && openIn.FindSubmatch(w.sql)[1] != nil:
		w.sql = openIn.ReplaceAll(w.sql, []byte("<> ALL ('{}'"))
	case w.dialect == Postgres:
		w.sql = openIn.ReplaceAll(w.sql, []byte("= ANY ('{}'"))
	}
}

// value gives an argument the type that it would have as a literal.
func (w *writer) value(v table.Value) {
	number, isNumber := table.ParseNumber(v.Text)
	switch {
	case v.Kind == table.Null:
		w.sql = append(w.sql, " NULL "...)
	case v.Kind == table.Bool:
		w.placeholder(v.Text == "true", w.onPostgres("boolean"))
	case v.Kind == table.Int:
		i, _ := number.Int64()
		if math.MinInt32 <= i && i <= math.MaxInt32 {
			w.placeholder(i, w.onPostgres("integer"))
		} else {
			w.placeholder(i, w.onPostgres("bigint"))
		}
	case v.Kind == table.Decimal && isNumber:
		w.decimal(number)
	default:
		w.placeholder(v.Text, "")
	}
}

func (w *writer) decimal(n table.Number) {
	const mysqlDigits, mysqlPlaces = 65, 30
	f, faithful := n.Float(64)
	switch {
	case w.dialect == SQLite && faithful:
		w.placeholder(f, "")
	case w.dialect == MySQL && len(n.Fraction) <= mysqlPlaces && len(n.Whole)+len(n.Fraction) <= mysqlDigits:
		w.placeholder(n.String(), fmt.Sprintf("DECIMAL(%d,%d)", mysqlDigits, len(n.Fraction)))
	default:
		w.placeholder(n.String(), w.onPostgres("numeric"))
	}
}

func (w *writer) onPostgres(cast string) string {
	if w.dialect == Postgres {
		return cast
	}
	return ""
}

func (w *writer) placeholder(value any, cast string) {
	w.args = append(w.args, value)
	mark := "?"
	if w.dialect == Postgres {
		mark = fmt.Sprintf("$%d", len(w.args))
	}
	if cast != "" {
		mark = "CAST(" + mark + " AS " + cast + ")"
	}
	if len(w.sql) > 0 && isWordPart(w.sql[len(w.sql)-1]) { // As in LIMIT?.
		mark = " " + mark
	}
	w.sql = append(w.sql, mark...)
}
