package database

import (
	"database/sql/driver"
	"fmt"
	"time"

	"modernc.org/sqlite"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// Text spells one time in many ways, which do not sort together. So an instant that is compared with text is
// replaced, row by row, by that text itself if they are the same time, and otherwise by one of these.
const earliest, latest = "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"

const (
	datePattern    = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
	readingPattern = datePattern + "[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
	zonePattern    = " ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)"
)

// byOrder makes that choice by the other side's time less the instant, which is NULL if it is no time.
func byOrder(difference, other string) string {
	return fmt.Sprintf("CASE sign(%s) WHEN 0 THEN %s WHEN 1 THEN '%s' WHEN -1 THEN '%s' ELSE {self} END", difference, other, earliest, latest)
}

// textComparison is the SQL that stands for an instant. Text with no zone is compared with reading,
// and a date is its midnight at the instant's own offset.
func textComparison(dialect script.Dialect, at, reading time.Time) string {
	asWritten, asAssumed, inUTC := at.Format(readingLayout), reading.Format(readingLayout), at.UTC().Format(readingLayout)
	switch dialect {
	case script.Postgres:
		const text = "({other})::text"
		return byOrder(fmt.Sprintf(`extract(epoch FROM CASE WHEN %s ~ '%s$' THEN %[1]s::timestamp - '%[3]s'::timestamp
			WHEN %[1]s ~ '%[4]s$' THEN %[1]s::timestamp - '%[5]s'::timestamp WHEN %[1]s ~ '%[4]s%[6]s$' THEN %[1]s::timestamptz - '%[7]sZ'::timestamptz END)`,
			text, datePattern, asWritten, readingPattern, asAssumed, zonePattern, inUTC), text)
	case script.MySQL:
		const (
			text     = "CAST({other} AS CHAR)"
			zoneless = "REGEXP_SUBSTR(" + text + ", '" + readingPattern + "')"
			// As a number, -0530 for -05:30.
			offset = "RPAD(REPLACE(COALESCE(REGEXP_SUBSTR(" + text + ", '[+-][0-9:]+$'), ''), ':', ''), 5, '0')"
		)
		return byOrder(fmt.Sprintf(`CASE WHEN %s REGEXP '%s$' THEN TIMESTAMPDIFF(MICROSECOND, '%s', %[1]s)
			WHEN %[1]s REGEXP '%[4]s$' THEN TIMESTAMPDIFF(MICROSECOND, '%[5]s', %[1]s)
			WHEN %[1]s REGEXP '%[4]s%[6]s$' THEN TIMESTAMPDIFF(MICROSECOND, '%[7]s', %[8]s) - (%[9]s DIV 100 * 60 + %[9]s MOD 100) * 60000000 END`,
			text, datePattern, asWritten, readingPattern, asAssumed, zonePattern, inUTC, zoneless, offset), "{other}")
	}
	return fmt.Sprintf("rota_instant({other}, {self}, %d)", int(reading.Sub(at).Seconds()))
}

func init() { sqlite.MustRegisterDeterministicScalarFunction("rota_instant", 3, sqliteInstant) }

// sqliteInstant takes the other side, the instant, and the offset of text that has no zone.
func sqliteInstant(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	other, _ := args[0].(string)
	self, _ := args[1].(string)
	offset, _ := args[2].(int64)
	switch args[0].(type) {
	case int64, float64:
		return nil, fmt.Errorf("the time %s is compared with the number %v: put the placeholder in unixepoch() or julianday()", self, args[0])
	}
	at, selfKind := table.ParseTime(self)
	stored, kind := table.ParseTime(other)
	switch {
	case kind == table.Null || selfKind == table.Null:
		return args[1], nil
	case kind == table.Date:
		at = table.Reading(at)
	case kind == table.Timestamp:
		at = at.Add(time.Duration(offset) * time.Second)
	}
	return []string{latest, other, earliest}[stored.Compare(at)+1], nil
}
