package table

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Notation is how a source spells numbers and dates in text. The zero Notation is 1234.5 and ISO 8601.
type Notation struct {
	// DecimalMark is "." or ",". Naming it allows marks between thousands.
	DecimalMark string
	// DateLayout is a layout of package time.
	DateLayout string
	// Zone is that of a time which has none, where it is to become an instant. nil is UTC.
	Zone *time.Location
	// MayBeSheet is set if a Float is a spreadsheet's, where 3 * 19.9 is stored as 59.699999999999996.
	MayBeSheet bool
}

// mark is the decimal mark of a value, or 0 if it is not known.
func (n *Notation) mark(v Value) byte {
	switch {
	case v.Kind.IsNumber():
		return 0
	case n.DecimalMark != "":
		return n.DecimalMark[0]
	case v.Kind == UntypedPoint:
		return '.'
	case v.Kind == UntypedComma:
		return ','
	}
	return 0
}

func (n Notation) number(v Value) (Number, bool) {
	mark := n.mark(v)
	switch {
	case mark != 0 && (n.DecimalMark != "" || strings.ContainsAny(v.Text, ".,"+groupMarks)):
		if number, ok := parseMarked(v.Text, mark); ok || mark == ',' {
			return number, ok
		}
	case v.Kind == Untyped && strings.ContainsAny(v.Text, ","+groupMarks):
		if _, withComma := parseMarked(v.Text, ','); !withComma || !strings.ContainsAny(v.Text, ".,") { // Such as 2,192,098.
			return parseMarked(v.Text, '.')
		}
	}
	return ParseNumber(v.Text)
}

// groupMarks stand only between thousands. A plain space may also part a telephone's number.
const groupMarks = "'\u00a0\u202f"

// parseMarked reads a number with a decimal mark, and perhaps with the other mark, a space or an apostrophe between its thousands.
func parseMarked(text string, mark byte) (Number, bool) {
	sign := ""
	if text != "" && (text[0] == '-' || text[0] == '+') {
		sign, text = text[:1], text[1:]
	}
	whole, rest := cutDigits(text)
	for mayGroup := whole != "" && len(whole) <= 3 && whole[0] != '0'; mayGroup && rest != "" && rest[0] != mark; {
		separator, size := utf8.DecodeRuneInString(rest)
		group, after := cutDigits(rest[size:])
		if len(group) != 3 || !strings.ContainsRune("., "+groupMarks, separator) {
			break
		}
		whole, rest = whole+group, after
	}
	switch {
	case rest == "" || rest[0] == 'e' || rest[0] == 'E':
		return ParseNumber(sign + whole + rest)
	case rest[0] == mark && len(rest) > 1 && isDigit(rest[1]):
		return ParseNumber(sign + whole + "." + rest[1:])
	}
	return Number{}, false
}

// Readings reports with which decimal marks a text is a number.
func Readings(text string) (withPoint, withComma bool) {
	_, withPoint = parseMarked(text, '.')
	_, withComma = parseMarked(text, ',')
	return withPoint, withComma
}

// hasMarks reports whether text is a number once its decimal mark is known.
func hasMarks(text string) bool {
	withPoint, withComma := Readings(text)
	return withComma && strings.Contains(text, ",") || withPoint && strings.ContainsAny(text, ".,")
}

// sheetDigits drops the digits of a spreadsheet's float past the 15 that it computes with, if a column has no room for them.
func (n *Notation) sheetDigits(v Value, to Type) Value {
	if !n.MayBeSheet || v.Kind != Float || to.Kind != Int && (to.Kind != Decimal || to.Precision == 0) {
		return v
	}
	if stored, ok := ParseNumber(v.Text); ok && stored.Places() > to.Scale {
		f, _ := stored.Float(64)
		if rounded, _ := ParseNumber(strconv.FormatFloat(f, 'e', FloatDigits-1, 64)); rounded.Places() <= to.Scale {
			return Value{Decimal, rounded.WithPlaces(0).String()}
		}
	}
	return v
}

func (n Notation) time(text string) (time.Time, Kind) {
	if n.DateLayout != "" {
		if t, err := time.Parse(n.DateLayout, text); err == nil {
			if strings.Contains(n.DateLayout, "Z07") {
				return t, Instant
			} else if strings.Contains(n.DateLayout, "04") {
				return t, Timestamp
			}
			return t, Date
		}
	}
	return ParseTime(text)
}

// DateLayout turns a format such as %d/%m/%Y into a layout of package time.
func DateLayout(format string) (string, error) {
	layout := strings.NewReplacer(
		"%Y%m%d", "20060102", "%Y", "2006", "%y", "06", "%m", "1", "%d", "2", "%b", "Jan", "%B", "January",
		"%H", "15", "%I", "3", "%M", "04", "%S", "05", "%p", "PM", "%z", "Z07:00",
	).Replace(format)
	if strings.Contains(layout, "%") || strings.ContainsAny(format, "0123456789") || format != "" && layout == format {
		return "", errors.New("must be made of %Y %y %m %d %b %B %H %I %M %S %p %z and separators")
	}
	return layout, nil
}
