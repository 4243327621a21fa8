package script

import (
	"fmt"
	"slices"
	"strings"
)

// Origin is a column, or a function, that a value takes its type from.
type Origin struct {
	// Name is in lower case. It is empty for the column at Position, from 0, in an INSERT that names none.
	Name     string
	Position int
	// Tables may hold the column. They are as written, with those of the nearest query first. A function has none.
	Tables [][]string
}

type tableName struct{ written, alias string }

// A scope has the tables of each query around a place, nearest first, and last all those of the statement.
type scope [][]tableName

func isQuery(terms []term) bool {
	return slices.ContainsFunc(terms, func(t term) bool { return t.is("SELECT", "UPDATE", "DELETE", "INTO") })
}

// tablesOf returns the tables that a query reads. The target of an INSERT is one only to its upsert clause.
func tablesOf(terms []term) (tables []tableName) {
	inList := false
	for i, t := range terms {
		if t.has(keyword) && !t.is(",", "AS") {
			inList = t.is("FROM", "JOIN", "STRAIGHT_JOIN", "USING") || t.is("UPDATE") && i == 0
		}
		before := termAt(terms, i-1)
		if !inList || !t.has(identifier) || !before.has(keyword) || before.is("AS") || len(t[0].parts) > 2 {
			continue
		}
		table, next := tableName{strings.Join(t[0].parts, "."), t[0].name()}, termAt(terms, i+1)
		if next.is("AS") {
			next = termAt(terms, i+2)
		}
		if tables = append(tables, table); next.has(identifier) { // It may be a word such as LEFT, so both names count.
			tables = append(tables, tableName{table.written, next[0].name()})
		}
	}
	return tables
}

// eachLevel visits a list of terms, and every list within it.
func eachLevel(terms []term, visit func([]term)) {
	visit(terms)
	for _, t := range terms {
		for _, n := range t {
			if n.inner != nil {
				eachLevel(n.inner, visit)
			}
		}
	}
}

func allTables(terms []term) (tables []tableName) {
	eachLevel(terms, func(level []term) {
		if isQuery(level) {
			tables = append(tables, tablesOf(level)...)
		}
	})
	return tables
}

func written(tables []tableName) (names []string) {
	for _, table := range tables {
		if !slices.Contains(names, table.written) {
			names = append(names, table.written)
		}
	}
	return names
}

// Tables returns the tables that a statement reads, as it writes them.
func (s Statement) Tables() []string { return written(allTables(s.dialect.parse(s.bound))) }

// aliases returns the names that the statement gives to values of its own making.
func aliases(terms []term) (names []string) {
	eachLevel(terms, func(level []term) {
		for i, t := range level {
			if before := termAt(level, i-1); t.has(identifier) && (before.is("AS") || before.isOperand() && !before.has(identifier)) {
				names = append(names, t[0].name())
			}
		}
	})
	return names
}

// origins returns what an operand takes its type from.
func (f *finder) origins(operand term, in scope) (origins []Origin) {
	for _, n := range operand {
		switch {
		case n.kind == identifier && n.text != "NULL":
			origins = append(origins, f.column(n, in))
		case n.kind == group && termAt(n.inner, 0).is("SELECT"):
			origins = append(origins, f.origins(termAt(n.inner, 1), slices.Concat(scope{tablesOf(n.inner)}, in))...)
		case n.kind == group, n.kind == call && n.text != "CASE" && n.text != "IF" && (keepsValue(n.text) || keepsType(n.text)):
			for _, t := range n.inner {
				origins = append(origins, f.origins(t, in)...)
			}
		case n.kind == call:
			origins = append(origins, Origin{Name: strings.ToLower(n.text)})
		}
	}
	return origins
}

func (f *finder) column(n node, in scope) Origin {
	origin := Origin{Name: n.name()}
	for i, tables := range in {
		switch {
		case i == len(in)-1: // It comes out of a subquery, where it is a table's column unless it is an alias.
			if slices.Contains(f.aliases, origin.Name) {
				tables = nil
			}
		case len(n.parts) > 1:
			tables = slices.DeleteFunc(slices.Clone(tables), func(t tableName) bool { return t.alias != unquote(n.parts[len(n.parts)-2]) })
		case i > 0: // A subquery in the nearest FROM would come before these.
			continue
		}
		origin.Tables = append(origin.Tables, written(tables))
	}
	return origin
}

// An insertion is the table of an INSERT, and its list of columns if it has one.
type insertion struct {
	table   string
	columns [][]term
}

// insertionOf has no table for any other statement.
func insertionOf(terms []term) (into insertion) {
	i := slices.IndexFunc(terms, func(t term) bool { return t.is("INTO") })
	target := termAt(terms, i+1)
	if i < 0 || target == nil || target[0].parts == nil || slices.ContainsFunc(terms[:i], func(t term) bool { return t.is("SELECT") }) {
		return into
	}
	into.table = strings.Join(target[0].parts, ".")
	if target[0].kind == call {
		into.columns = splitAt(target[0].inner, ",")
	}
	return into
}

func (into insertion) column(position int) Origin {
	origin := Origin{Position: position, Tables: [][]string{{into.table}}}
	if position < len(into.columns) && termAt(into.columns[position], 0).has(identifier) {
		origin.Name = into.columns[position][0][0].name()
	}
	return origin
}

func (o Origin) describe() string {
	if o.Name == "" {
		return fmt.Sprintf("column %d of %s", o.Position+1, o.Tables[0][0])
	}
	return o.Name
}
