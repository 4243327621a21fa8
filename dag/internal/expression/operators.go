package expression

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func (e *evaluation) operate(operator string, a, b any) (any, error) {
	switch operator {
	case "==", "!=":
		same, err := e.equal(a, b)
		return same == (operator == "=="), err
	case "<", "<=", ">", ">=":
		order, err := e.compare(a, b)
		if order == 0 {
			return strings.HasSuffix(operator, "="), err
		}
		return order < 0 == strings.HasPrefix(operator, "<"), err
	case "+":
		return e.add(a, b)
	case "-", "*", "/", "%":
		return e.arithmetic(operator, a, b)
	case "..":
		return e.count(a, b)
	case "in":
		return e.within(a, b)
	}
	return e.search(operator, a, b)
}

// add refuses "1" + 1 and "1" + "1", which could as well be 2 as "11".
func (e *evaluation) add(a, b any) (any, error) {
	left, leftIsText := a.(string)
	right, rightIsText := b.(string)
	if leftIsText != rightIsText {
		return nil, fmt.Errorf("cannot add %s and %s: convert one with string(), int() or float()", describe(a), describe(b))
	}
	if !leftIsText {
		return e.arithmetic("+", a, b)
	}
	if err := e.spend(len(left) + len(right)); err != nil {
		return nil, err
	}
	if IsNumber(left) && IsNumber(right) {
		return nil, fmt.Errorf(`%s and %s both spell numbers: add them with float(a) + float(b), or join them with join([a, b], "")`, describe(a), describe(b))
	}
	return left + right, nil
}

// compare orders values as numbers, or two texts by their bytes unless both spell numbers, as scripts' outputs do.
func (e *evaluation) compare(a, b any) (int, error) {
	x, errA := toDecimal(a)
	y, errB := toDecimal(b)
	if errA == nil && errB == nil {
		return x.Cmp(y), e.spend(valueCost)
	}
	left, leftIsText := a.(string)
	right, rightIsText := b.(string)
	if !leftIsText || !rightIsText {
		return 0, cmp.Or(errA, errB)
	}
	return e.compareTexts(left, right)
}

func (e *evaluation) compareTexts(a, b string) (int, error) {
	return strings.Compare(a, b), e.spend(valueCost + min(len(a), len(b)))
}

// orderOf picks one order for a whole list, since "9" < "10" < "1a" < "9" would be none.
func (e *evaluation) orderOf(list []any) func(a, b any) (int, error) {
	words := false
	for _, value := range list {
		if _, isText := value.(string); !isText {
			return e.compare
		} else if !words {
			_, err := toDecimal(value)
			words = err != nil
		}
	}
	if !words {
		return e.compare
	}
	return func(a, b any) (int, error) { return e.compareTexts(a.(string), b.(string)) }
}

func (e *evaluation) equal(a, b any) (bool, error) {
	if err := e.spend(valueCost); err != nil {
		return false, err
	}
	switch left := a.(type) {
	case json.Number:
		order, err := e.compare(a, b)
		return err == nil && order == 0 || a == b, e.spend(len(left))
	case bool:
		return b == left || b == strconv.FormatBool(left), nil
	case string:
		if right, ok := b.(string); ok {
			return left == right, e.spend(min(len(left), len(right)))
		}
		return e.equal(b, a)
	case []any:
		right, ok := b.([]any)
		if !ok || len(left) != len(right) {
			return false, nil
		}
		for i := range left {
			if same, err := e.equal(left[i], right[i]); !same || err != nil {
				return false, err
			}
		}
		return true, nil
	case map[string]any:
		right, ok := b.(map[string]any)
		if !ok || len(left) != len(right) {
			return false, nil
		}
		if err := e.spend(4 * valueCost * len(left)); err != nil {
			return false, err
		}
		return e.equal(sortedPairs(left), sortedPairs(right))
	}
	return b == nil, nil
}

func (e *evaluation) within(element, collection any) (any, error) {
	switch c := collection.(type) {
	case map[string]any:
		key, err := e.text(element)
		_, found := c[key]
		return found, err
	case []any:
		for _, candidate := range c {
			if same, err := e.equal(element, candidate); same || err != nil {
				return same, err
			}
		}
		return false, nil
	}
	return nil, wanted("a list or a map after in", collection)
}

// count is the list from..to, with both ends.
func (e *evaluation) count(first, last any) (any, error) {
	from, err := toInt(first)
	if err != nil {
		return nil, err
	}
	to, err := toInt(last)
	if err != nil {
		return nil, err
	}
	length := max(to-from+1, 0)
	if err := e.spend(3 * valueCost * length); err != nil {
		return nil, err
	}
	list := make([]any, length)
	for i := range list {
		list[i] = fromInt(from + i)
	}
	return list, nil
}

func (e *evaluation) search(operator string, a, b any) (any, error) {
	texts, err := e.texts([]any{a, b})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", operator, err)
	}
	text, part := texts[0], texts[1]
	switch operator {
	case "contains":
		return strings.Contains(text, part), nil
	case "startsWith":
		return strings.HasPrefix(text, part), nil
	case "endsWith":
		return strings.HasSuffix(text, part), nil
	case "matches":
		if err := e.spend((len(text) + valueCost) * len(part)); err != nil {
			return nil, err
		}
		return regexp.MatchString(part, text)
	}
	return nil, fmt.Errorf("the operator %s is not supported", operator)
}

// texts requires that every value is text or a number, and pays for reading them.
func (e *evaluation) texts(values []any) ([]string, error) {
	texts := make([]string, len(values))
	for i, value := range values {
		switch value.(type) {
		case string, json.Number:
		default:
			return nil, wanted("text", value)
		}
		var err error
		if texts[i], err = e.text(value); err != nil {
			return nil, err
		}
	}
	return texts, nil
}
