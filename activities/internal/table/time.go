package table

import (
	"strconv"
	"time"
)

// TimeValue writes a time as a Date, Clock, Timestamp or Instant.
func TimeValue(t time.Time, kind Kind) Value {
	var room [40]byte
	return Value{kind, string(appendTime(room[:0], t, kind))}
}

// appendTime is several times faster than time.AppendFormat, which reads its layout anew for each value.
func appendTime(to []byte, t time.Time, kind Kind) []byte {
	if kind == Instant {
		t = t.UTC()
	}
	if kind == Clock {
		return appendClock(to, t)
	}
	year, month, day := t.Date()
	era := ""
	if year < 1 { // As PostgreSQL writes it, which alone can hold it.
		year, era = 1-year, " BC"
	}
	if year > 9999 {
		to = strconv.AppendInt(to, int64(year/10000), 10)
	}
	to = appendPair(appendPair(to, year/100%100), year%100)
	to = appendPair(append(appendPair(append(to, '-'), int(month)), '-'), day)
	switch kind {
	case Timestamp:
		to = appendClock(append(to, ' '), t)
	case Instant:
		to = append(appendClock(append(to, 'T'), t), 'Z')
	}
	return append(to, era...)
}

func appendClock(to []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	to = appendPair(append(appendPair(append(appendPair(to, hour), ':'), minute), ':'), second)
	if rest := t.Nanosecond(); rest > 0 {
		for to = append(to, '.'); rest > 0; rest = rest % 1e8 * 10 {
			to = append(to, byte('0'+rest/1e8))
		}
	}
	return to
}

func appendPair(to []byte, n int) []byte { return append(to, byte('0'+n/10), byte('0'+n%10)) }

var isoForms = []struct {
	layout string
	kind   Kind
}{
	{time.DateTime, Timestamp},
	{"2006-01-02 15:04:05Z07:00", Instant},
	{"2006-01-02 15:04:05Z07", Instant},
	{"2006-01-02 15:04:05Z0700", Instant},
	{"2006-01-02 15:04:05 Z07:00", Instant},
	{"2006-01-02 15:04:05 Z0700", Instant},
	{"2006-01-02 15:04:05 UTC", Instant},
	{"2006-01-02 15:04", Timestamp},
	{"2006-01-02 15:04Z07:00", Instant},
}

// ParseTime reads ISO 8601, and returns Date, Timestamp or Instant; or Null for any other text.
// A time with no zone is in UTC.
func ParseTime(text string) (time.Time, Kind) {
	const dateEnd = len(time.DateOnly)
	if len(text) < dateEnd || text[4] != '-' {
		return time.Time{}, Null
	}
	if unix, nanos, kind := plainTime(text); kind != Null {
		return time.Unix(unix, int64(nanos)).UTC(), kind
	}
	if len(text) == dateEnd {
		return time.Time{}, Null
	}
	if text[dateEnd] == 'T' {
		text = text[:dateEnd] + " " + text[dateEnd+1:]
	}
	for _, form := range isoForms {
		if t, err := time.Parse(form.layout, text); err == nil {
			return t, form.kind
		}
	}
	return time.Time{}, Null
}
