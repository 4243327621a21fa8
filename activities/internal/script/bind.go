package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ArgsError is a mismatch between placeholders and arguments, as opposed to a fault in the SQL.
type ArgsError struct{ error }

// Parse splits a script, and binds args: a JSON object for :name, or an array for ? and $1.
// Any other value is an array of one.
func Parse(d Dialect, text string, args json.RawMessage) ([]Statement, error) {
	statements, err := split(d, text)
	if err != nil {
		return nil, err
	}
	if len(statements) == 0 {
		return nil, errors.New("has no statement")
	}
	b := binder{dialect: d, used: map[int]bool{}}
	if len(args) > 0 && json.Unmarshal(args, &b.byName) != nil && json.Unmarshal(args, &b.byPosition) != nil {
		b.byPosition = []json.RawMessage{bytes.TrimSpace(args)}
	}
	// ? is also an operator of PostgreSQL's, and is left to be one unless nothing else can take the list.
	b.bindsQuestions = d != Postgres || b.byPosition != nil && !slices.ContainsFunc(statements, func(s Statement) bool {
		return slices.ContainsFunc(s.tokens, func(t token) bool { return t.kind == numbered })
	})
	for i := range statements {
		if err := b.bind(&statements[i]); err != nil {
			return nil, ArgsError{fmt.Errorf("%w, in the statement on line %d", err, statements[i].Line)}
		}
	}
	if len(b.used) < len(b.byPosition) {
		return nil, ArgsError{fmt.Errorf("has %d values, but the SQL uses %d", len(b.byPosition), len(b.used))}
	}
	return statements, nil
}

type binder struct {
	dialect        Dialect
	byName         map[string]json.RawMessage
	byPosition     []json.RawMessage
	bindsQuestions bool
	questions      int
	used           map[int]bool
}

func (b *binder) bind(s *Statement) error {
	var bound []token
	var previous [2]string
	for _, t := range s.tokens {
		var err error
		if t.value, err = b.valueOf(t); err != nil {
			return err
		}
		if previous == [2]string{"IN", "("} {
			bound = append(bound, spread(t)...)
		} else {
			bound = append(bound, t)
		}
		if t.kind != blank {
			previous = [2]string{previous[1], strings.ToUpper(t.text)}
		}
	}
	s.dialect, s.bound = b.dialect, b.dialect.splitBetween(bound)
	*s = s.With()
	return nil
}

// spread gives each element of a list a placeholder of its own.
func spread(t token) (tokens []token) {
	var list []json.RawMessage
	if json.Unmarshal(t.value, &list) != nil || len(list) == 0 {
		return []token{t}
	}
	for _, element := range list {
		tokens = append(tokens, token{kind: symbol, text: ","}, token{t.kind, t.text, element})
	}
	return tokens[1:]
}

// valueOf returns nil for a token that is no placeholder.
func (b *binder) valueOf(t token) (json.RawMessage, error) {
	var position int
	switch {
	case t.kind == named:
		if value, ok := b.byName[t.text[1:]]; ok {
			return value, nil
		}
	case t.kind == question && b.bindsQuestions:
		b.questions++
		position = b.questions
	case t.kind == numbered && (b.byPosition != nil || b.dialect != Postgres): // Else a function's own parameter.
		position, _ = strconv.Atoi(t.text[1:]) // One that overflows is out of range too.
	default:
		return nil, nil
	}
	if position < 1 || position > len(b.byPosition) {
		return nil, fmt.Errorf("has no value for %s", t.text)
	}
	b.used[position] = true
	return b.byPosition[position-1], nil
}
