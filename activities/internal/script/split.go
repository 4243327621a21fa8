// Package script splits SQL into statements and binds their placeholders, alike for every database.
package script

import (
	"fmt"
	"slices"
	"strings"
)

// Statement is one statement, ready for its database's driver.
type Statement struct {
	// Line is where it starts in the script, from 1.
	Line int
	SQL  string
	Args []any

	dialect Dialect
	// tokens are as written, and bound are the same with their arguments.
	tokens, bound []token
	// positions gives the index in Args of each placeholder in bound.
	positions map[int]int
	// words are its bare words outside parentheses, in upper case.
	words []string
}

func split(d Dialect, text string) (statements []Statement, err error) {
	var current draft
	finish := func() {
		if current.tokens != nil {
			statements = append(statements, current.Statement)
		}
		current = draft{}
	}
	for line, previous := 1, byte(0); text != ""; {
		kind, length, err := d.scan(text, previous)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		t := token{kind: kind, text: text[:length]}
		if t.text == ";" && current.parentheses <= 0 && current.blocks <= 0 {
			finish()
		} else if kind != blank || current.tokens != nil {
			current.add(t, line, previous)
		}
		line, previous, text = line+strings.Count(t.text, "\n"), text[length-1], text[length:]
	}
	finish()
	return statements, nil
}

// A draft is a statement whose end has not been found.
type draft struct {
	Statement
	parentheses, blocks int
	// routine is set in a trigger or the like, whose body holds semicolons.
	routine bool
	last    string
}

func (d *draft) add(t token, line int, previous byte) {
	if d.tokens == nil {
		d.Line = line
	}
	d.tokens = append(d.tokens, t)
	switch {
	case t.kind == blank:
		return
	case t.text == "(":
		d.parentheses++
	case t.text == ")":
		d.parentheses--
	case t.kind == word && d.parentheses == 0 && previous != '.':
		d.addWord(strings.ToUpper(t.text))
	}
	d.last = strings.ToUpper(t.text)
}

func (d *draft) addWord(w string) {
	d.words = append(d.words, w)
	switch {
	case !d.routine:
		d.routine = oneOf(w, "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT") && d.words[0] == "CREATE" && !d.has("TABLE", "VIEW", "INDEX")
	case d.last == "END" && oneOf(w, "IF", "LOOP", "WHILE", "REPEAT", "FOR"):
		d.blocks++ // That END closed something that was not counted.
	case w == "BEGIN", w == "CASE" && d.last != "END":
		d.blocks++
	case w == "END":
		d.blocks--
	}
}

func oneOf(word string, words ...string) bool { return slices.Contains(words, word) }

func (s Statement) has(words ...string) bool {
	return slices.ContainsFunc(s.words, func(w string) bool { return oneOf(w, words...) })
}

// SelectAll is the statement that reads a whole table, whose name is already quoted.
func SelectAll(d Dialect, table string) Statement {
	return Statement{dialect: d, bound: d.fixed("SELECT * FROM " + table), words: []string{"SELECT"}}.With()
}

// verb is the word that says what the statement does, past any WITH.
func (s Statement) verb() string {
	for _, w := range s.words {
		if s.words[0] != "WITH" || oneOf(w, "SELECT", "VALUES", "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE") {
			return w
		}
	}
	return ""
}

// Selects reports whether the statement is a query.
func (s Statement) Selects() bool { return oneOf(s.verb(), "SELECT", "VALUES") }

// ChangesRows reports whether the statement inserts, updates or deletes.
func (s Statement) ChangesRows() bool {
	return oneOf(s.verb(), "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE")
}

// HasReturning reports whether the statement has a RETURNING clause.
func (s Statement) HasReturning() bool { return s.has("RETURNING") }

// ControlsTransaction reports whether the statement begins or ends a transaction.
func (s Statement) ControlsTransaction() bool {
	verb := s.verb()
	return oneOf(verb, "BEGIN", "COMMIT", "END", "ABORT") || verb == "ROLLBACK" && !s.has("TO") || verb == "START" && s.has("TRANSACTION")
}

// CommitsOnMySQL reports whether MySQL commits before and after the statement.
func (s Statement) CommitsOnMySQL() bool {
	return oneOf(s.verb(), "CREATE", "ALTER", "DROP", "TRUNCATE", "RENAME", "GRANT", "REVOKE", "LOCK", "ANALYZE", "OPTIMIZE", "REPAIR", "FLUSH") && !s.has("TEMPORARY")
}
