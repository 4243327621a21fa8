package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

const utcRemedy = "put the session on UTC by ending the URL in ?time_zone=%27%2B00:00%27"

func isInstant(c table.Column) bool { return c.Kind == table.Instant }

// FixOffset holds a MySQL session at the offset that it has now, and returns that.
// Every instant then has a text of its own, and defaults and triggers still see the server's NOW().
func (s *Session) FixOffset(ctx context.Context) (*time.Location, error) {
	var offset int
	const query = "SELECT LEAST(TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW()), 13 * 3600)" // MariaDB takes no greater one.
	if err := s.conn.QueryRowContext(ctx, query).Scan(&offset); err != nil {
		return nil, err
	}
	zone := time.FixedZone("", offset)
	_, err := s.Exec(ctx, "SET @rota_zone = @@time_zone, time_zone = '"+time.Time{}.In(zone).Format("-07:00")+"'")
	return zone, err
}

// RestoreZone undoes FixOffset.
func (s *Session) RestoreZone(ctx context.Context) error {
	_, err := s.Exec(ctx, "SET time_zone = @rota_zone")
	return err
}

// extractMySQL runs a copy's query in the session's zone, as a script would, and gives its TIMESTAMP values in UTC.
func (s *Session) extractMySQL(ctx context.Context, statement script.Statement) (*Rows, error) {
	names, err := s.Texts(ctx, "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)")
	if err != nil {
		return nil, err
	}
	// The name of a system's zone can be as short as +01 or CET, whether or not its clocks change.
	if name := names[0][0]; name != "UTC" && !strings.Contains(name, ":") {
		return s.extractAsSeconds(ctx, statement)
	}
	zone, err := table.ParseZone(names[0][0])
	if err != nil {
		return nil, err
	}
	offset := time.Duration(table.OffsetsOf(zone)(time.Time{})) * time.Second
	rows, err := s.runBound(ctx, statement)
	if err == nil {
		rows.toInstant = func(text string) table.Value {
			if reading, kind := table.ParseTime(text); kind != table.Null {
				return table.TimeValue(reading.Add(-offset), table.Instant)
			}
			return table.Value{Kind: table.Instant, Text: text}
		}
	}
	return rows, err
}

// extractAsSeconds selects each TIMESTAMP as it is stored, since its text is ambiguous when the clocks go back.
func (s *Session) extractAsSeconds(ctx context.Context, statement script.Statement) (*Rows, error) {
	from := " FROM " + statement.Subquery() + " AS rota_rows"
	described, err := s.query(ctx, true, "SELECT *"+from+" LIMIT 0", statement.Args)
	if errors.As(err, new(*mysql.MySQLError)) { // Not every query can be a subquery.
		rows, err := s.runBound(ctx, statement)
		if err == nil && slices.ContainsFunc(rows.columns, isInstant) {
			rows.Close()
			return nil, activities.NoRetry(errors.New("the zone of a TIMESTAMP can be told only if the query could be a subquery, with no two columns of one name: make it so, or " + utcRemedy))
		}
		return rows, err
	} else if err != nil {
		return nil, err
	}
	err = table.Each(described, func([]table.Value) error { return nil })
	described.Close()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(described.columns, isInstant) {
		return s.runBound(ctx, statement)
	}
	list := make([]string, len(described.columns))
	for i, column := range described.columns {
		if list[i] = s.Quote(column.Name); isInstant(column) {
			list[i] = fmt.Sprintf("IF(ISNULL(%s), NULL, CAST(COALESCE(UNIX_TIMESTAMP(%[1]s), 0) * 1000000 AS SIGNED))", list[i])
		}
	}
	statement.SQL = "SELECT " + strings.Join(list, ", ") + from
	rows, err := s.runBound(ctx, statement)
	if err == nil {
		rows.columns, rows.toInstant = described.columns, fromMicroseconds
	}
	return rows, err
}

func fromMicroseconds(text string) table.Value {
	count, _ := strconv.ParseInt(text, 10, 64) // It was cast to an integer.
	if count == 0 {
		return table.Value{Kind: table.Instant, Text: "0000-00-00 00:00:00"}
	}
	return table.TimeValue(time.UnixMicro(count), table.Instant)
}

var truncatedTime = regexp.MustCompile(`'(\d{4}-[^']*)'`)

// checkOffsetsKept fails if MySQL has dropped the offset of an instant whose use bindTimes could not see.
// The server only warns of that.
func (s *Session) checkOffsetsKept(ctx context.Context) error {
	if s.Dialect != script.MySQL || !s.hasInstants {
		return nil
	}
	const truncated = "1292"
	warnings, err := s.Texts(ctx, "SHOW WARNINGS")
	zone := s.zone(ctx)
	for _, warning := range warnings {
		match := truncatedTime.FindStringSubmatch(warning[2])
		if warning[1] != truncated || match == nil {
			continue
		}
		at, kind := table.ParseTime(match[1])
		if _, offset := at.Zone(); kind == table.Instant && offset != zone.offset(at) && zone.err == nil {
			return activities.NoRetry(fmt.Errorf("MySQL drops the offset of %s here: compare the argument with a column directly, "+
				"or write FROM_UNIXTIME(UNIX_TIMESTAMP(:name)) for its time in the session's zone", match[1]))
		}
	}
	return cmp.Or(err, zone.err)
}
