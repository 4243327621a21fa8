package table

import (
	"fmt"
	"regexp"
	"strings"
)

// lookedAt is how many of a column's values say what it looks like.
const lookedAt = 100

// looks are what the first values of a column seem to be.
type looks struct {
	count, numbers, dates, amounts, otherDates int
	hasCodes                                   bool
	// These are the first value, the first of each kind, and the first that is neither a number nor a date, each with its place.
	first, amount, otherDate, cause string
}

var (
	amountPattern = regexp.MustCompile(`^[-−(]?(\p{Sc} ?[-\d][\d.,]*|[\d.,]+\pZ?(%|\p{Sc})|\d{1,3}( \d{3})+)\)?$`)
	datePattern   = regexp.MustCompile(`^(\d\d?[-/. ](\d\d?|\pL{3,9})[-/. ]\d{4}|\d\d?/\d\d?/\d\d|\d{4}[/.]\d\d?[/.]\d\d?|\pL{3,9} \d\d?, \d{4})( |$)`)
)

func (l *looks) add(v Value, rows Reader) {
	text := strings.TrimSpace(v.Text)
	if text == "" {
		return
	}
	l.count++
	noteFirst(&l.first, v, rows)
	number, _ := ParseNumber(text)
	switch withPoint, withComma := Readings(text); {
	case amountPattern.MatchString(text):
		l.amounts++
		noteFirst(&l.amount, v, rows)
	case datePattern.MatchString(text):
		l.otherDates++
		noteFirst(&l.otherDate, v, rows)
	case withPoint || withComma:
		l.numbers, l.hasCodes = l.numbers+1, l.hasCodes || number.CodeLike
	default:
		if _, kind := ParseTime(text); kind == Date || kind != Null && v.Kind == kind {
			l.dates++
		} else {
			noteFirst(&l.cause, v, rows)
		}
	}
}

func noteFirst(first *string, v Value, rows Reader) {
	if *first == "" {
		*first = fmt.Sprintf("%s: %s", rows.Place(), v)
	}
}

// warning is for a column that is made text. It is empty if that is no surprise.
func (l *looks) warning(ofSheet bool) string {
	switch most := l.count / 2; {
	case l.hasCodes:
	case l.otherDates > most:
		return l.otherDate + " is kept as text: to read it as a date, set from.date_format"
	case l.amounts > most:
		return l.amount + " is kept as text, as it is not a plain number"
	case l.numbers == l.count && l.count > 0 && (ofSheet || l.cause == l.first):
		return l.first + " is stored as text, and stays so: to read it as a number, name the column under types"
	case l.numbers > most && l.cause != "":
		return l.cause + " is not a number like most of the column, so all of it is text"
	case l.dates > most && l.dates < l.count || l.dates == lookedAt && l.cause != l.first && l.cause != "":
		return l.cause + " is not a date like most of the column, so all of it is text"
	}
	return ""
}
