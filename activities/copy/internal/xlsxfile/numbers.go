package xlsxfile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/rota/rota/activities/internal/table"
)

// A numberFormat says what a cell's number counts. Dates are days since an epoch, and only their format tells.
type numberFormat uint8

const (
	plain numberFormat = iota
	date
	dateTime
	timeOfDay
	duration
)

var (
	elapsed = regexp.MustCompile(`^\[(h+|m+|s+)\]$`)
	// notCodes matches a format's literal text, padding, colours, locales and fractions of a second.
	notCodes = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|\.0+`)
)

func formatOf(style *excelize.Style) numberFormat {
	if style.CustomNumFmt != nil {
		return parseFormat(*style.CustomNumFmt)
	}
	switch id := style.NumFmt; {
	case id == 22, id == 77:
		return dateTime
	case id == 46, id == 79:
		return duration
	case 18 <= id && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return timeOfDay
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 74, id == 81:
		return date
	}
	return plain
}

func parseFormat(code string) numberFormat {
	isDuration := false
	codes, _, _ := strings.Cut(notCodes.ReplaceAllStringFunc(strings.ToLower(code), func(part string) string {
		isDuration = isDuration || elapsed.MatchString(part)
		return ""
	}), ";")
	hasTime := strings.ContainsAny(codes, "hs")
	switch hasDate := strings.ContainsAny(codes, "yd") || strings.Contains(codes, "m") && !hasTime; {
	case isDuration:
		return duration
	case strings.ContainsAny(codes, "0#?") || strings.Contains(codes, "general"):
		return plain
	case hasDate && hasTime:
		return dateTime
	case hasDate:
		return date
	case hasTime:
		return timeOfDay
	}
	return plain
}

// number gives what a cell stores. Excel writes 19.9 as 19.899999999999999, which is the same float.
func number(text string, arena *table.Arena) (table.Value, error) {
	whole, places, isPlain := table.PlainNumber(text)
	switch {
	case isPlain && places == 0 && whole <= 18 && text != "-0":
		return table.Value{Kind: table.Int, Text: text}, nil
	case isPlain && (places == 0 && whole > 0 || whole+places <= table.FloatDigits && text[len(text)-1] != '0'):
		return table.Value{Kind: table.Decimal, Text: text}, nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return table.Value{}, errors.New("is not a number")
	}
	if f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		return arena.Int(int64(f)), nil
	}
	v := arena.Float(f, 64)
	if whole, places, isPlain = table.PlainNumber(v.Text); isPlain && whole+places <= table.FloatDigits {
		v.Kind = table.Decimal
	}
	return v, nil
}

const (
	millisPerDay = 24 * 60 * 60 * 1000
	// unixDay is 1970-01-01 in the 1900 system, and lastDay is 9999-12-31.
	unixDay, lastDay = 25569, 2958465
	// leapDay is 1900-02-29, which Excel counts although there was none.
	leapDay    = 60
	daysTo1904 = 1462
)

// moment gives a date or time to the millisecond, which is all that Excel keeps. Below that is the noise of its floats.
func moment(text string, format numberFormat, from1904 bool, arena *table.Arena) (table.Value, error) {
	days, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(days) < lastDay+1) {
		return table.Value{}, errors.New("has the format of a date or time, but is none")
	}
	millis := int64(math.Round(days * millisPerDay))
	switch inFirstDay := 0 <= millis && millis < millisPerDay; {
	case format == duration || format == timeOfDay && (millis < 0 || millis == millisPerDay):
		return table.Value{Kind: table.Clock, Text: clock(millis)}, nil
	case inFirstDay && (format == timeOfDay || millis > 0 && !from1904):
		return arena.Time(time.UnixMilli(millis).UTC(), table.Clock), nil
	case from1904:
		millis += daysTo1904 * millisPerDay
	case millis < 0: // LibreOffice counts on back from 1899-12-30.
	case millis == 0 || millis/millisPerDay == leapDay:
		return table.Value{}, errors.New("has the format of a date, but is none")
	case millis/millisPerDay < leapDay:
		millis += millisPerDay
	}
	kind := table.Timestamp
	if format == date && millis%millisPerDay == 0 {
		kind = table.Date
	}
	return arena.Time(time.UnixMilli(millis-unixDay*millisPerDay).UTC(), kind), nil
}

// clock writes any number of hours.
func clock(millis int64) string {
	if millis < 0 {
		return "-" + clock(-millis)
	}
	return fmt.Sprintf("%02d", millis/3_600_000) + table.TimeValue(time.UnixMilli(millis).UTC(), table.Clock).Text[len("00"):]
}
