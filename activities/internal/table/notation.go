package table

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// Notation is how a source spells numbers and dates in text. The zero Notation is 1234.5 and ISO 8601.
type Notation struct {
	// DecimalMark is "." or ",". Naming it allows marks between thousands.
	DecimalMark string
	// DateLayout is a layout of package time.
	DateLayout string
	// Zone is that of a time which has none, where it is to become an instant. nil is UTC.
	Zone *time.Location
}

var markedNumbers = map[string]*regexp.Regexp{
	".": regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+)(\.\d+)?([eE][-+]?\d+)?$`),
	",": regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([.' \x{a0}\x{202f}]\d{3})+)(,\d+)?([eE][-+]?\d+)?$`),
}

// hasMarks reports whether text is a number once its decimal mark is known.
func hasMarks(text string) bool {
	return strings.Contains(text, ",") && (markedNumbers["."].MatchString(text) || markedNumbers[","].MatchString(text))
}

func (n Notation) number(v Value) (Number, bool) {
	if n.DecimalMark == "" || v.Kind.IsNumber() {
		return ParseNumber(v.Text)
	}
	if !markedNumbers[n.DecimalMark].MatchString(v.Text) {
		return Number{}, false
	}
	return ParseNumber(strings.Map(func(r rune) rune {
		switch {
		case string(r) == n.DecimalMark:
			return '.'
		case strings.ContainsRune("0123456789+-eE", r):
			return r
		}
		return -1
	}, v.Text))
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
