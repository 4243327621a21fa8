package table

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// Convert returns the value as a column holds it, or an error if it would not be the same value there.
// Databases are not left to check: all three round some values without a word.
func (n Notation) Convert(v Value, to Column) (Value, error) {
	converted, err := n.convert(n.sheetDigits(v, to.Type), to.Type)
	if err != nil {
		return v, fmt.Errorf("column %q: %s %w", to.Name, v, err)
	}
	return converted, nil
}

// Declare is Convert for a type that the user has named, which settles that 007 is a number.
func (n Notation) Declare(v Value, as Column) (Value, error) {
	if v = n.sheetDigits(v, as.Type); as.Kind.IsNumber() {
		if number, ok := n.number(Value{v.Kind, strings.TrimSpace(v.Text)}); ok {
			v = Value{Decimal, number.String()}
			if f, _ := number.Float(64); as.Kind == Float && !math.IsInf(f, 0) {
				v = FloatValue(f, 64)
			}
		}
	}
	return n.Convert(v, as)
}

func (n Notation) convert(v Value, to Type) (Value, error) {
	switch {
	case v.Kind == Null || to.Kind == Untyped || to.AnyForm && n.DateLayout == "":
		return v, nil
	case to.Kind == Text:
		return toText(v, to)
	case to.Kind == Binary:
		return toBinary(v), nil
	case strings.TrimSpace(v.Text) == "": // Only text and bytes can be empty.
		return Value{}, nil
	case to.Kind == JSON:
		return toJSON(v)
	}
	v.Text = strings.TrimSpace(v.Text)
	switch to.Kind {
	case Bool:
		return toBool(v)
	case Int, Decimal, Float:
		return n.toNumber(v, to)
	case Clock:
		if _, kind := ParseTime(v.Text); kind != Null {
			return v, errors.New("would lose its date in a column for a time of day")
		}
		return v, checkSeconds(v.Text, to)
	}
	return n.toTime(v, to)
}

func toText(v Value, to Type) (Value, error) {
	if v.Kind == Binary && !utf8.ValidString(v.Text) {
		return v, errors.New("is bytes, not text")
	}
	if to.Precision > 0 && len(v.Text) > to.Precision && utf8.RuneCountInString(v.Text) > to.Precision {
		return v, fmt.Errorf("is longer than the column's %d characters", to.Precision)
	}
	if to.Money {
		if match := moneyPlaces.FindStringSubmatch(v.Text); match != nil && len(match[1]) > to.Scale {
			return v, fmt.Errorf("would be rounded to the column's %d decimal places", to.Scale)
		}
	}
	return Value{Text, v.Text}, nil
}

var moneyPlaces = regexp.MustCompile(`\.(\d*[1-9])0*\D*$`)

func toBinary(v Value) Value {
	if digits, ok := strings.CutPrefix(v.Text, `\x`); ok && v.Kind != Binary {
		if data, err := hex.DecodeString(digits); err == nil {
			return Value{Binary, string(data)}
		}
	}
	return Value{Binary, v.Text}
}

func toJSON(v Value) (Value, error) {
	if !json.Valid([]byte(v.Text)) {
		return v, errors.New("is not JSON")
	}
	return Value{JSON, v.Text}, nil
}

func toBool(v Value) (Value, error) {
	switch strings.ToLower(v.Text) {
	case "true", "t", "yes", "y", "on", "1":
		return Value{Bool, "true"}, nil
	case "false", "f", "no", "n", "off", "0":
		return Value{Bool, "false"}, nil
	}
	return v, errors.New("is not true or false")
}

func (n Notation) toNumber(v Value, to Type) (Value, error) {
	number, ok := n.number(v)
	switch {
	case ok:
	case isNonFinite(v.Text) && (to.Kind == Float || to.Kind == Decimal && v.Kind.IsNumber()):
		return Value{to.Kind, v.Text}, nil
	case to.Kind == Int && strings.EqualFold(v.Text, "true"): // MySQL's booleans are integers.
		return Value{Int, "1"}, nil
	case to.Kind == Int && strings.EqualFold(v.Text, "false"):
		return Value{Int, "0"}, nil
	case hasMarks(v.Text):
		return v, errors.New(`is not a plain number: set from.decimal to its decimal mark, "," or "."`)
	default:
		return v, errors.New("is not a number: if it stands for NULL, set from.null_text")
	}
	if number.CodeLike && !v.Kind.IsNumber() && v.Kind != JSON {
		return v, fmt.Errorf("would become %s: make the column text, or name it under types as a number", number)
	}
	if err := checkSize(number, to); err != nil {
		return v, err
	}
	if to.Kind == Int {
		number.Fraction = ""
	}
	return Value{to.Kind, number.String()}, nil
}

func checkSize(n Number, to Type) error {
	switch {
	case to.Kind == Int && n.Places() > 0:
		return errors.New("is not a whole number")
	case to.Kind == Int && len(n.Whole) > 18:
		if _, ok := n.Int64(); !ok {
			return errors.New("is too large for an integer of 64 bits")
		}
	case to.Precision > 0 && (n.Places() > max(to.Scale, 0) || to.Scale < 0 && n.Whole != "" && !strings.HasSuffix(n.Whole, strings.Repeat("0", -to.Scale))):
		return fmt.Errorf("would be rounded to the column's %d decimal places", to.Scale)
	case to.Precision > 0 && len(n.Whole) > max(to.Precision-to.Scale, 0):
		return fmt.Errorf("is too large for the column's %d digits before the point", to.Precision-to.Scale)
	case to.Kind == Float && to.Single:
		if _, faithful := n.Float(32); !faithful {
			return errors.New("would be rounded in a floating-point column of 32 bits")
		}
	case to.Kind == Float && len(n.Whole)+len(n.Fraction) > FloatDigits:
		if _, faithful := n.Float(64); !faithful {
			return errors.New("would be rounded in a floating-point column: to allow that, name it under types as float")
		}
	}
	return nil
}

func (n Notation) toTime(v Value, to Type) (Value, error) {
	t, kind := n.time(v.Text)
	switch {
	case kind == Null && (v.Kind == to.Kind || v.Text == "infinity" || v.Text == "-infinity"):
		return Value{to.Kind, v.Text}, nil // Beyond ISO 8601: the target takes it or refuses it.
	case kind == Null:
		return v, errors.New("is not a date or time such as 2027-01-31 09:00:00: set from.date_format if it is written another way")
	case kind == Date && to.Kind == Date && n.DateLayout == "":
		return Value{Date, v.Text}, nil
	case to.Kind == Date:
		if hour, minute, second := t.Clock(); hour+minute+second+t.Nanosecond() > 0 {
			return v, errors.New("would lose its time of day in a date column")
		}
		return Value{Date, t.Format(time.DateOnly)}, nil
	case to.Kind == Instant && kind != Instant && n.Zone != nil:
		var err error
		if t, err = OffsetsOf(n.Zone).Instant(t); err != nil {
			return v, err
		}
	}
	v = TimeValue(t.UTC(), to.Kind)
	return v, checkSeconds(v.Text, to)
}

func checkSeconds(text string, to Type) error {
	_, fraction, _ := strings.Cut(text, ".")
	if digits, _ := cutDigits(fraction); len(strings.TrimRight(digits, "0")) > to.Scale {
		return fmt.Errorf("would be rounded to the column's %d places of a second", to.Scale)
	}
	return nil
}
