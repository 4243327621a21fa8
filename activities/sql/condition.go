package sqlstep

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/rota/rota/activities/internal/table"
)

// A condition compares what was found with an operand.
type condition struct {
	operator string
	operand  table.Value
	// zone is that of a found time which has none. nil is UTC.
	zone *time.Location
}

// operators has each before any that it starts with.
var operators = []string{"==", "!=", "<>", "<=", ">=", "=", "<", ">"}

var errCondition = errors.New(`must be a value, a comparison such as ">= 1", or a list of comparisons`)

func parseConditions(raw json.RawMessage) (conditions []condition, err error) {
	var items []json.RawMessage
	if raw[0] != '[' {
		items = append(items, raw)
	} else if json.Unmarshal(raw, &items) != nil || len(items) == 0 {
		return nil, errCondition
	}
	for _, item := range items {
		c := parseCondition(table.FromJSON(item))
		if c.operand.Kind == table.JSON || c.operand.Text == "" && !c.isEquality() {
			return nil, errCondition
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

func parseCondition(v table.Value) condition {
	for _, operator := range operators {
		if rest, ok := strings.CutPrefix(v.Text, operator); ok {
			v.Text = strings.TrimSpace(rest)
			if json.Valid([]byte(v.Text)) {
				v = table.FromJSON([]byte(v.Text))
			}
			return condition{operator: strings.NewReplacer("==", "=", "<>", "!=").Replace(operator), operand: v}
		}
	}
	return condition{operator: "=", operand: v}
}

func (c condition) String() string { return c.operator + " " + c.operand.String() }

func (c condition) isEquality() bool { return c.operator == "=" || c.operator == "!=" }

func (c condition) hasInstant() bool {
	_, kind := table.ParseTime(c.operand.Text)
	return kind == table.Instant
}

// holds is false for values that cannot be compared, so that no check passes by accident.
func (c condition) holds(found table.Value) bool {
	if c.operand.Kind == table.Null {
		return (found.Kind == table.Null) == (c.operator == "=")
	}
	order, comparable := c.compare(found)
	switch {
	case !comparable:
		return false
	case order == 0:
		return c.operator == "=" || c.operator == "<=" || c.operator == ">="
	case order < 0:
		return c.operator == "!=" || c.operator[0] == '<'
	}
	return c.operator == "!=" || c.operator[0] == '>'
}

func (c condition) compare(found table.Value) (order int, comparable bool) {
	if found.Kind == table.Null {
		return 0, false
	}
	if isNumeric(found) || isNumeric(c.operand) {
		a, aIsNumber := asNumber(found)
		b, bIsNumber := asNumber(c.operand)
		if !aIsNumber || !bIsNumber {
			return 0, false
		}
		return a.Compare(b), true
	}
	a, aKind := table.ParseTime(found.Text)
	if b, bKind := table.ParseTime(c.operand.Text); aKind != table.Null && bKind != table.Null {
		switch {
		case bKind != table.Instant && found.Kind == table.Instant: // It is meant as the value reads.
			a = table.Reading(a)
		case bKind == table.Instant && aKind != table.Instant && c.zone != nil:
			b = table.Reading(b.In(c.zone))
		}
		return a.Compare(b), true
	}
	return strings.Compare(found.Printable(), c.operand.Text), true
}

// isNumeric includes booleans, which MySQL and SQLite give as 1 and 0.
func isNumeric(v table.Value) bool { return v.Kind.IsNumber() || v.Kind == table.Bool }

func asNumber(v table.Value) (table.Number, bool) {
	if digit, ok := map[string]string{"true": "1", "false": "0"}[v.Text]; ok {
		return table.ParseNumber(digit)
	}
	return table.ParseNumber(v.Text)
}
