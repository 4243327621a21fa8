package database

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
	"github.com/rota/rota/internal/text/excerpt"
)

const readingLayout = "2006-01-02 15:04:05.999999"

// A timeBinder gives each time among a statement's arguments the form that what it meets needs.
// Left to themselves, the databases drop its offset or compare it as text.
type timeBinder struct {
	*Session
	zone    *sessionZone
	catalog *catalog
}

func (s *Session) bindTimes(ctx context.Context, statement script.Statement) (script.Statement, error) {
	// In a script, a time with no zone is in the session's, as a literal is. A copy's often comes from another database.
	args := slices.DeleteFunc(statement.Times(), func(arg script.TimeArg) bool {
		return !arg.Zoned && s.AssumedZone == nil && !s.purpose.isCopy()
	})
	if len(args) == 0 {
		return statement, nil
	}
	b := timeBinder{s, s.zone(ctx), s.catalog(ctx)}
	kindOf := func(script.TimeArg) timeKind { return textTime }
	switch s.Dialect {
	case script.MySQL:
		kindOf = b.mysqlKind
	case script.Postgres:
		inferred, err := s.parameterKinds(ctx, statement.SQL)
		if err != nil {
			return statement, err
		}
		converts := atTimeZone.MatchString(statement.SQL)
		kindOf = func(arg script.TimeArg) timeKind { return b.postgresKind(arg, inferred[arg.Position], converts) }
	}
	forms := make([]script.Form, len(args))
	for i, arg := range args {
		var err error
		if forms[i], err = b.form(arg, kindOf(arg)); err != nil {
			err = activities.NoRetry(fmt.Errorf("the argument %s %w", arg.Text, err))
		}
		if err := cmp.Or(b.zone.err, b.catalog.err, err); err != nil {
			return statement, err
		}
		s.hasInstants = s.hasInstants || arg.Zoned
	}
	return statement.With(forms...), nil
}

// parameterKinds asks PostgreSQL what it takes each placeholder for. A domain has its base type's output function.
func (s *Session) parameterKinds(ctx context.Context, query string) (map[int]timeKind, error) {
	const mark = "/* rota: times */ "
	release, err := s.pinServerConnection(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	prepared, err := s.Prepare(ctx, mark+query)
	if err != nil {
		return nil, Explain(err)
	}
	defer prepared.Close()
	rows, err := s.Texts(ctx, `SELECT typoutput::text FROM (SELECT parameter_types FROM pg_prepared_statements WHERE statement = $1 LIMIT 1) AS prepared,
		unnest(parameter_types) WITH ORDINALITY AS parameter (type, n) JOIN pg_type ON pg_type.oid = parameter.type ORDER BY n`, mark+query)
	kinds := map[int]timeKind{}
	for i, row := range rows {
		kinds[i] = map[string]timeKind{"timestamptz_out": zonedTime, "timestamp_out": zonelessTime, "textout": textTime, "varcharout": textTime, "bpcharout": textTime}[row[0]]
	}
	return kinds, err
}

var atTimeZone = regexp.MustCompile(`(?i)\bAT\s+TIME\s+ZONE\b`)

// postgresKind adds what is known of a column's zone. converts is set if the statement sees to zones itself.
func (b timeBinder) postgresKind(arg script.TimeArg, inferred timeKind, converts bool) timeKind {
	switch {
	case inferred == unknownTime: // The server reads it by that type's rules, and a date as it is written.
		return dateOnly
	case inferred == textTime, inferred == zonedTime && converts:
		return inferred
	}
	// After a cast to timestamptz, the server reads such a column in the session's zone, and an argument with no offset too.
	if kind := b.catalog.kindOfAll(arg.Origins); kind == utcTime || kind == zonelessTime && b.AssumedZone != nil {
		return kind
	}
	return inferred
}

func (b timeBinder) mysqlKind(arg script.TimeArg) timeKind {
	switch arg.Call {
	case "UNIX_TIMESTAMP":
		return zonedTime
	case "DATE", "CAST DATE":
		return dateOnly
	}
	return b.catalog.kindOfAll(arg.Origins)
}

func (b timeBinder) form(arg script.TimeArg, kind timeKind) (form script.Form, err error) {
	form.Arg = arg
	switch {
	case kind == zonedTime:
		return b.zonedForm(arg)
	case !arg.Zoned:
		return form, nil
	case kind == number:
		return form, fmt.Errorf("meets %s, which is a number: if that counts seconds, put the placeholder in UNIX_TIMESTAMP()", other(arg))
	case kind == dateOnly && b.Dialect == script.MySQL:
		form.Value = arg.At.Format(readingLayout)
		return form, nil
	case kind == textTime && b.Dialect == script.MySQL && arg.Other != "" && !arg.Compared && !arg.Stored:
		return form, fmt.Errorf("is computed with, and then compared with %s, which is text: do the arithmetic in the argument, or load the column as a time", other(arg))
	case kind == dateOnly, kind == textTime && !arg.Compared, kind == unknownTime && arg.Stored:
		return form, nil
	}
	if b.AssumedZone == nil && (kind == zonelessTime || kind == unknownTime) && !b.zone.isUTC(arg.At) {
		return form, fmt.Errorf("is an instant, but %s has no time zone. That could be UTC, in which copy writes, or the session's %s, in which now() is: set %s to its zone",
			other(arg), b.sessionOffset(arg), b.assumeKey())
	}
	reading := table.Reading(arg.At.In(cmp.Or(b.AssumedZone, time.UTC)))
	if arg.Compared && (kind == textTime || kind == unknownTime) {
		form.SQL = textComparison(b.Dialect, arg.At, reading)
	} else {
		form.Value = reading.Format(readingLayout)
	}
	return form, nil
}

func (b timeBinder) zonedForm(arg script.TimeArg) (form script.Form, err error) {
	form.Arg = arg
	at := arg.At
	switch {
	case arg.Zoned:
	case b.AssumedZone != nil:
		if at, err = table.OffsetsOf(b.AssumedZone).Instant(at); err != nil {
			return form, fmt.Errorf("%w: give it an offset", err)
		}
	case !b.zone.isUTC(at):
		return form, fmt.Errorf("has no time zone, but %s has one. The argument could be in UTC, in which copy writes, or in the session's %s: give it an offset, or set %s to its zone",
			other(arg), b.sessionOffset(arg), b.assumeKey())
	}
	if b.Dialect == script.Postgres {
		form.Value = at.Format(time.RFC3339Nano)
		return form, nil
	}
	// MySQL takes a TIMESTAMP only as a reading of the session's clock, which repeats an hour when it goes back.
	offsets := table.Offsets(b.zone.offset)
	local := offsets.Clock(at)
	form.Value = local.Format(readingLayout)
	if _, err := offsets.Instant(local); err != nil && arg.Compared {
		form.SQL = byOrder(fmt.Sprintf("UNIX_TIMESTAMP({other}) - %d.%06d", at.Unix(), at.Nanosecond()/1000), "{other}")
	} else if err != nil {
		return form, fmt.Errorf("reads %s in the session's zone, which %w: %s", form.Value, err, utcRemedy)
	}
	return form, nil
}

// other names what an argument meets.
func other(arg script.TimeArg) string {
	if arg.Other == "" {
		return "the type that the SQL gives it"
	}
	return strconv.Quote(excerpt.Of(arg.Other, 80))
}

func (b timeBinder) sessionOffset(arg script.TimeArg) string {
	return table.Offsets(b.zone.offset).Clock(arg.At).Format("zone (-07:00)")
}

func (b timeBinder) assumeKey() string {
	if b.purpose.isCopy() {
		return "from.assume_timezone"
	}
	return "assume_timezone"
}
