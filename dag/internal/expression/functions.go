package expression

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/shopspring/decimal"

	"github.com/rota/rota/internal/text/spelling"
)

type body = func(e *evaluation, args []any) (any, error)

type function struct {
	usage       string
	least, most int
	body        body
}

const many = maxNodes

var statusFunctions = []string{"success", "failure", "always"}

// None of these may read a clock or be random: evaluating again must give the same value.
var functions = map[string]function{
	"fromJSON": {"text", 1, 1, fromJSON},
	"toJSON":   {"value", 1, 1, toJSON},
	"string":   {"value", 1, 1, func(e *evaluation, v []any) (any, error) { return e.text(v[0]) }},
	"len":      {"value", 1, 1, length},

	"int":   {"number", 1, 1, onNumber(func(d decimal.Decimal) decimal.Decimal { return d.Truncate(0) })},
	"float": {"number", 1, 1, onNumber(decimal.Decimal.Copy)},
	"abs":   {"number", 1, 1, onNumber(decimal.Decimal.Abs)},
	"ceil":  {"number", 1, 1, onNumber(decimal.Decimal.Ceil)},
	"floor": {"number", 1, 1, onNumber(decimal.Decimal.Floor)},
	"round": {"number[, places]", 1, 2, round},

	"upper":      {"text", 1, 1, onText(func(t []string) string { return strings.ToUpper(t[0]) })},
	"lower":      {"text", 1, 1, onText(func(t []string) string { return strings.ToLower(t[0]) })},
	"trim":       {"text", 1, 1, onText(func(t []string) string { return strings.TrimSpace(t[0]) })},
	"trimPrefix": {"text, prefix", 2, 2, onText(func(t []string) string { return strings.TrimPrefix(t[0], t[1]) })},
	"trimSuffix": {"text, suffix", 2, 2, onText(func(t []string) string { return strings.TrimSuffix(t[0], t[1]) })},
	"replace":    {"text, old, new", 3, 3, replace},
	"split":      {"text, separator", 2, 2, split},

	"join":   {"list[, separator]", 1, 2, onList(join)},
	"first":  {"list", 1, 1, onList(elementAt(0))},
	"last":   {"list", 1, 1, onList(elementAt(-1))},
	"sort":   {"list", 1, 1, onList(sorted)},
	"uniq":   {"list", 1, 1, onList(unique)},
	"sum":    {"list[, expression]", 1, 1, onList(sum)},
	"concat": {"list, list...", 1, many, concat},
	"min":    {"list or values...", 1, many, extreme(-1)},
	"max":    {"list or values...", 1, many, extreme(+1)},
	"keys":   {"map", 1, 1, ofPairs(0)},
	"values": {"map", 1, 1, ofPairs(1)},

	"addDays":    {"date, days", 2, 2, shiftDate(addDays)},
	"addMonths":  {"date, months", 2, 2, shiftDate(addMonths)},
	"formatDate": {"date, format", 2, 2, formatDate},
}

func (c *compiler) call(name string, args []ast.Node) operation {
	if slices.Contains(statusFunctions, name) {
		if len(args) > 0 {
			return c.fail("%s() takes no arguments", name)
		}
		return c.read(Path{Root: name + "()"})
	}
	if finish, ok := loops[name]; ok && len(args) == 2 {
		return c.loop(name, finish, args[0], args[1])
	}
	f, ok := functions[name]
	switch {
	case name == "now":
		return c.fail("expressions have no clock: use run.scheduled_at or run.date")
	case loops[name] != nil && !ok:
		return c.fail("wrong number of arguments: write %s(list, expression)", name)
	case !ok:
		known := slices.AppendSeq(slices.AppendSeq(slices.Clone(statusFunctions), maps.Keys(functions)), maps.Keys(loops))
		return c.fail("unknown function %q%s", name, spelling.Hint(name, slices.Values(known)))
	case len(args) < f.least || len(args) > f.most:
		return c.fail("wrong number of arguments: write %s(%s)", name, f.usage)
	}
	return c.apply(func(e *evaluation, values []any) (any, error) {
		result, err := f.body(e, values)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return result, nil
	}, args...)
}

// fromJSON passes on what is already a value, so that it reads the outputs of scripts and handlers alike.
func fromJSON(e *evaluation, v []any) (any, error) {
	text, ok := v[0].(string)
	if !ok {
		return v[0], nil
	}
	if err := e.spend(valueCost * len(text)); err != nil {
		return nil, err
	}
	return DecodeShared(text)
}

func toJSON(e *evaluation, v []any) (any, error) {
	raw, err := JSON(v[0])
	if err != nil {
		return nil, err
	}
	return string(raw), e.spend(len(raw))
}

func length(e *evaluation, v []any) (any, error) {
	switch value := v[0].(type) {
	case string:
		return fromInt(utf8.RuneCountInString(value)), e.spend(len(value))
	case []any:
		return fromInt(len(value)), nil
	case map[string]any:
		return fromInt(len(value)), nil
	}
	return nil, wanted("text, a list or a map", v[0])
}

func onNumber(do func(decimal.Decimal) decimal.Decimal) body {
	return func(e *evaluation, v []any) (any, error) {
		number, err := toDecimal(v[0])
		if err != nil {
			return nil, err
		}
		result := fromDecimal(do(number))
		return result, e.spend(len(result))
	}
}

func round(e *evaluation, v []any) (any, error) {
	places := 0
	if len(v) == 2 {
		var err error
		if places, err = toInt(v[1]); err != nil {
			return nil, err
		}
	}
	places = min(max(places, -maxDigits), maxDigits)
	return onNumber(func(d decimal.Decimal) decimal.Decimal { return d.Round(int32(places)) })(e, v)
}

func onText(do func([]string) string) body {
	return func(e *evaluation, v []any) (any, error) {
		texts, err := e.texts(v)
		if err != nil {
			return nil, err
		}
		return do(texts), nil
	}
}

func replace(e *evaluation, v []any) (any, error) {
	t, err := e.texts(v)
	if err != nil {
		return nil, err
	}
	if err := e.spend(strings.Count(t[0], t[1]) * len(t[2])); err != nil {
		return nil, err
	}
	return strings.ReplaceAll(t[0], t[1], t[2]), nil
}

// split gives no parts for empty text, so that a for_each over an empty output has no items.
func split(e *evaluation, v []any) (any, error) {
	t, err := e.texts(v)
	parts := []any{}
	if err != nil || t[0] == "" {
		return parts, err
	}
	if err := e.spend(2 * valueCost * strings.Count(t[0], t[1])); err != nil {
		return nil, err
	}
	for part := range strings.SplitSeq(t[0], t[1]) {
		parts = append(parts, part)
	}
	return parts, nil
}
