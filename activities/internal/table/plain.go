package table

// Converter returns Convert for the values of a row, by the index of their column.
// It passes on at little cost what is already written as its column holds it, which is nearly everything.
func (n Notation) Converter(columns []Column) func(v Value, column int) (Value, error) {
	return func(v Value, i int) (Value, error) {
		if v.Kind == Null {
			return v, nil
		}
		if to := &columns[i].Type; n.isPlain(v, to) {
			return Value{to.Kind, v.Text}, nil
		}
		return n.Convert(v, columns[i])
	}
}

// isPlain reports whether convert is sure to accept the value, and to change only its kind.
func (n *Notation) isPlain(v Value, to *Type) bool {
	switch to.Kind {
	case Text:
		return v.Kind != Binary && !to.Money && (to.Precision == 0 || len(v.Text) <= to.Precision)
	case Bool:
		return v.Text == "true" || v.Text == "false"
	case Int, Decimal, Float:
		whole, places, ok := PlainNumber(v.Text)
		switch {
		case !ok || places > 0 && n.mark(v) == ',':
			return false
		case to.Precision > 0 && (places > to.Scale || whole > to.Precision-to.Scale):
			return false
		case to.Kind == Int:
			return places == 0 && whole <= 18
		case to.Kind == Float && to.Single:
			return whole+places <= 6
		}
		return to.Kind == Decimal || whole+places <= FloatDigits || v.Kind == Float
	case Date, Timestamp, Instant:
		if n.DateLayout != "" || to.AnyForm {
			return false
		}
		_, nanos, kind := plainTime(v.Text)
		return kind == to.Kind && (kind == Date || isUsualTime(v.Text, kind, nanos, to.Scale))
	}
	return false
}

// PlainNumber measures a number such as -12.50 or 0.5. A lone 0 before the point is not counted.
func PlainNumber(text string) (whole, places int, ok bool) {
	if text != "" && text[0] == '-' {
		text = text[1:]
	}
	for whole < len(text) && isDigit(text[whole]) {
		whole++
	}
	if whole == 0 || whole > 1 && text[0] == '0' {
		return 0, 0, false
	}
	if whole < len(text) {
		fraction, rest := cutDigits(text[whole+1:])
		if places = len(fraction); text[whole] != '.' || places == 0 || rest != "" {
			return 0, 0, false
		}
	}
	if text[0] == '0' {
		whole = 0
	}
	return whole, places, true
}

// isUsualTime reports whether the text of a plainTime is as TimeValue writes it, with no more places than the scale.
func isUsualTime(text string, kind Kind, nanos, scale int) bool {
	separator := byte(' ')
	if kind == Instant {
		separator, text = 'T', text[:len(text)-1]
	}
	places := len(text) - secondsEnd - 1
	return text[10] == separator && (places < 0 || nanos > 0 && places <= scale && text[len(text)-1] != '0')
}

const secondsEnd = len("2006-01-02 15:04:05")

// plainTime reads the usual forms of ISO 8601 from year 1 on, in UTC or with no zone. It returns Null for any other text.
func plainTime(text string) (unix int64, nanos int, kind Kind) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return 0, 0, Null
	}
	year, month, day := 100*pair(text, 0)+pair(text, 2), pair(text, 5), pair(text, 8)
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 28 && day > daysIn(year, month) {
		return 0, 0, Null
	}
	if unix = daysSinceEpoch(year, month, day) * 86400; len(text) == 10 {
		return unix, 0, Date
	}
	if kind = Timestamp; text[len(text)-1] == 'Z' {
		kind, text = Instant, text[:len(text)-1]
	}
	if len(text) < secondsEnd || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return 0, 0, Null
	}
	hour, minute, second := pair(text, 11), pair(text, 14), pair(text, 17)
	if uint(hour) > 23 || uint(minute) > 59 || uint(second) > 59 {
		return 0, 0, Null
	}
	if len(text) > secondsEnd {
		digits, rest := cutDigits(text[secondsEnd+1:])
		if text[secondsEnd] != '.' || digits == "" || len(digits) > 9 || rest != "" {
			return 0, 0, Null
		}
		for i := range 9 {
			if nanos *= 10; i < len(digits) {
				nanos += int(digits[i] - '0')
			}
		}
	}
	return unix + int64(3600*hour+60*minute+second), nanos, kind
}

// pair reads two digits. For anything else it is so far below zero that a year with it is too.
func pair(text string, at int) int {
	tens, ones := text[at]-'0', text[at+1]-'0'
	if tens > 9 || ones > 9 {
		return -10000
	}
	return int(10*tens + ones)
}

var daysBefore = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func daysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return daysBefore[month] - daysBefore[month-1]
}

func daysSinceEpoch(year, month, day int) int64 {
	const epoch = 719162 // The days from year 1 to 1970.
	// The leap days so far are those of the years whose February is over.
	over := uint(year)
	if month <= 2 {
		over--
	}
	return int64(365*(year-1) + int(over/4-over/100+over/400) + daysBefore[month-1] + day - 1 - epoch)
}
