package script

import (
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/activities/internal/table"
)

// TimeArg is one use of an argument whose text is a date and a time of day.
type TimeArg struct {
	Text string
	// At keeps the argument's own offset. Without one, Zoned is false and At reads the same in UTC.
	At    time.Time
	Zoned bool
	// Position is its index in the statement's Args.
	Position int
	// Call is the function that takes it, if any, in upper case.
	Call string

	// Other is the SQL that it is compared with or the column that it is stored in. It is empty if there is none.
	Other   string
	Origins []Origin
	// Compared is set if it is all of one side of a comparison with Other, and Stored if it goes into that column.
	Compared, Stored bool

	token       int
	self, other span
}

// A span is the indexes of a first and a last token.
type span struct{ first, last int }

func (t term) span() span { return span{t[0].first, t[len(t)-1].last} }

func (t token) time() (at time.Time, kind table.Kind) {
	if len(t.value) > 0 && t.value[0] == '"' {
		if at, kind = table.ParseTime(table.FromJSON(t.value).Text); kind != table.Date {
			return at, kind
		}
	}
	return time.Time{}, table.Null
}

func (t token) isTime() bool {
	_, kind := t.time()
	return kind != table.Null
}

// Times finds the arguments that are times, and what each of them meets.
func (s Statement) Times() []TimeArg {
	if !slices.ContainsFunc(s.bound, token.isTime) {
		return nil
	}
	terms := s.dialect.parse(s.bound)
	f := finder{Statement: s, aliases: aliases(terms)}
	f.level(terms, scope{allTables(terms)}, unused)
	return f.found
}

type finder struct {
	Statement
	aliases []string
	found   []TimeArg
}

// A use is what becomes of the value of a term: it is compared with other, or stored in target.
type use struct {
	other  term
	target *Origin
	// changed is set if the value is only a part of what is compared.
	changed bool
	call    string
}

func unused(int) use { return use{} }

// keepsValue holds for the functions that return one of their arguments, whatever it is.
func keepsValue(function string) bool {
	return oneOf(function, "COALESCE", "IFNULL", "NULLIF", "IF", "CASE")
}

// keepsType holds for those that return a time in the zone of the one they are given.
func keepsType(function string) bool {
	return oneOf(function, "MIN", "MAX", "LEAST", "GREATEST", "DATE_ADD", "DATE_SUB", "ADDDATE", "SUBDATE")
}

// level searches a list of terms. outer gives the use of the list's items by their position.
func (f *finder) level(terms []term, in scope, outer func(position int) use) {
	if !isQuery(terms) {
		f.clauses(terms, in, insertion{}, outer)
		return
	}
	into := insertionOf(terms)
	for _, query := range splitAt(terms, "UNION", "INTERSECT", "EXCEPT") {
		f.clauses(query, slices.Concat(scope{tablesOf(query)}, in), into, unused)
	}
}

func (f *finder) clauses(terms []term, in scope, into insertion, outer func(position int) use) {
	stored := func(position int) use { return use{target: new(into.column(position))} }
	clause, position := "", 0
	for i, t := range terms {
		switch {
		case t.is(","):
			position++
		case t.is("UPDATE") && into.table != "":
			clause, in = "UPDATE", slices.Concat(scope{{{written: into.table}}}, in)
		case t.is("SELECT", "FROM", "WHERE", "SET", "ON", "RETURNING", "HAVING", "BY"), t.is("VALUES") && clause == "": // Later, VALUES is MySQL's function.
			clause, position = t[0].text, 0
		case t[len(t)-1].text == "*" && clause == "SELECT": // The positions that follow are unknown.
			clause = "*"
		}
		if !t.isOperand() {
			continue
		}
		u, each := outer(position), unused
		other, before := counterpart(terms, i), termAt(terms, i-3)
		switch assigns := oneOf(clause, "SET", "UPDATE") && termAt(terms, i-1).has(comparator) && before.is("SET", "UPDATE", ","); {
		case assigns && other.has(identifier) && into.table != "":
			u = use{target: &Origin{Name: other[0].name(), Tables: [][]string{{into.table}}}}
		case assigns && other.has(identifier):
			u = use{target: new(f.column(other[0], in))}
		case assigns, termAt(terms, i+1).is("IS", "LIKE"), termAt(terms, i-1).is("LIKE"):
			u = use{}
		case other != nil:
			u = use{other: other}
		case into.table != "" && clause == "SELECT":
			u = stored(position)
		case into.table != "" && clause == "VALUES":
			each = stored
		}
		if u.other != nil || u.target != nil || u.call != "" {
			u.changed = u.changed || len(t) > 1
			each = u.ofItems(termAt(terms, i-1).is("IN"))
		}
		for _, n := range t {
			f.visit(n, in, u, each)
		}
	}
}

// counterpart returns the operand that the one at i is compared with, or nil.
func counterpart(terms []term, i int) (other term) {
	at := func(offset int) term { return termAt(terms, i+offset) }
	subjectOf := func(offset int) term {
		if at(offset - 1).is("NOT") {
			offset--
		}
		return at(offset - 1)
	}
	switch {
	case at(-1).has(comparator):
		other = at(-2)
	case at(-1).is("BETWEEN", "IN"):
		other = subjectOf(-1)
	case at(-1).is("AND") && at(-3).is("BETWEEN"):
		other = subjectOf(-3)
	case at(1).has(comparator), at(1).is("BETWEEN"):
		other = at(2)
	case at(1).is("NOT") && at(2).is("BETWEEN"):
		other = at(3)
	}
	if !other.isOperand() {
		return nil
	}
	return other
}

// ofItems is the use of what a pair of parentheses holds. Two rows such as (a, b) compare item by item.
func (u use) ofItems(isList bool) func(int) use {
	var row [][]term
	if !isList && u.other.has(group) && !isQuery(u.other[0].inner) {
		row = splitAt(u.other[0].inner, ",")
	}
	return func(position int) use {
		if len(row) < 2 {
			return u
		} else if position < len(row) && len(row[position]) == 1 {
			return use{other: row[position][0], changed: u.changed}
		}
		return use{}
	}
}

func (f *finder) visit(n node, in scope, u use, each func(int) use) {
	first := termAt(n.inner, 0)
	switch {
	case n.kind == literal && f.bound[n.first].isTime():
		f.add(n.first, n, in, u)
	case n.kind == group:
		f.level(n.inner, in, each)
	case n.kind != call:
	case n.text == "DATETIME" && f.dialect == SQLite && first.has(literal) && f.bound[first[0].first].isTime():
		f.add(first[0].first, n, in, u)
	default:
		if keepsType(n.text) || oneOf(n.text, "TIMESTAMP", "TIMESTAMPADD", "CAST DATETIME", "CAST TIMESTAMP", "CAST TIMESTAMPTZ") {
			u.changed = true
		} else if !keepsValue(n.text) {
			u = use{call: n.text}
		}
		f.level(n.inner, in, func(int) use { return u })
	}
}

func (f *finder) add(index int, self node, in scope, u use) {
	at, kind := f.bound[index].time()
	arg := TimeArg{
		Text: table.FromJSON(f.bound[index].value).Text, At: at, Zoned: kind == table.Instant, Position: f.positions[index], Call: u.call,
		token: index, self: term{self}.span(),
	}
	switch {
	case u.target != nil:
		arg.Other, arg.Origins, arg.Stored = u.target.describe(), []Origin{*u.target}, true
	case u.other == nil:
	case u.other.has(literal) && (!f.bound[u.other[0].first].isTime() || u.other[0].first < index):
		// Of two arguments, the first is fitted to the second.
	default:
		arg.other, arg.Origins, arg.Compared = u.other.span(), f.origins(u.other, in), !u.changed
		var text strings.Builder
		for _, t := range f.bound[arg.other.first : arg.other.last+1] {
			text.WriteString(t.text)
		}
		arg.Other = text.String()
	}
	f.found = append(f.found, arg)
}

// splitBetween turns :time BETWEEN a AND b into two comparisons, so that each has one counterpart.
func (d Dialect) splitBetween(tokens []token) []token {
	if !slices.ContainsFunc(tokens, token.isTime) {
		return tokens
	}
	var split []token
	eachLevel(d.parse(tokens), func(terms []term) {
		for i, t := range terms {
			opening, rest := "(", terms[i+1:]
			if termAt(rest, 0).is("NOT") {
				opening, rest = "NOT (", rest[1:]
			}
			if split != nil || !t.has(literal) || !tokens[t[0].first].isTime() || len(rest) < 4 || !rest[0].is("BETWEEN") || !rest[2].is("AND") {
				continue
			}
			low, high, self := rest[1].span(), rest[3].span(), tokens[t[0].first:t[0].first+1]
			split = slices.Concat(tokens[:t[0].first], d.fixed(" "+opening), self, d.fixed(" >= "), tokens[low.first:low.last+1],
				d.fixed(" AND "), self, d.fixed(" <= "), tokens[high.first:high.last+1], d.fixed(")"), tokens[high.last+1:])
		}
	})
	if split == nil {
		return tokens
	}
	return d.splitBetween(split)
}
