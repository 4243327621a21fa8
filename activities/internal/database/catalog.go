package database

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/rota/rota/activities/internal/script"
)

// A timeKind is how a column or an expression holds a time.
type timeKind uint8

const (
	unknownTime  timeKind = iota // Text, or a time in any zone.
	zonedTime                    // timestamptz, and MySQL's TIMESTAMP.
	zonelessTime                 // timestamp, and MySQL's DATETIME.
	utcTime                      // The same, known to be in UTC.
	dateOnly
	textTime
	number
)

var (
	mysqlTimeKinds = map[string]timeKind{
		"timestamp": zonedTime, "datetime": zonelessTime, "date": dateOnly,
		"int": number, "bigint": number, "decimal": number, "double": number, "float": number,
	}
	// Those that are in the session's zone are bound as a TIMESTAMP is.
	mysqlFunctions = map[string]timeKind{
		"now": zonedTime, "current_timestamp": zonedTime, "localtimestamp": zonedTime, "sysdate": zonedTime, "from_unixtime": zonedTime,
		"utc_timestamp": utcTime, "unix_timestamp": number,
		"date": dateOnly, "cast date": dateOnly, "curdate": dateOnly, "current_date": dateOnly, "utc_date": dateOnly,
	}
	typeWord = regexp.MustCompile(`^[a-z]*`)
)

type catalogColumn struct {
	name string
	kind timeKind
}

// A catalog looks up the tables that one statement names.
type catalog struct {
	ctx     context.Context
	session *Session
	tables  map[string][]catalogColumn
	// err is the first query's that failed.
	err error
}

func (s *Session) catalog(ctx context.Context) *catalog {
	return &catalog{ctx: ctx, session: s, tables: map[string][]catalogColumn{}}
}

// columns takes a name as the statement writes it, and is empty for one that is no table's.
func (c *catalog) columns(name string) []catalogColumn {
	columns, known := c.tables[name]
	if known || c.err != nil {
		return columns
	}
	var rows [][]string
	if c.session.Dialect == script.Postgres {
		rows, c.err = c.session.Texts(c.ctx, `SELECT attname::text, CASE atttypid WHEN 'timestamp'::regtype THEN 'datetime' ELSE '' END, col_description(attrelid, attnum)
			FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, name)
	} else if rows, c.err = c.session.Texts(c.ctx, "SHOW FULL COLUMNS FROM "+name); errors.As(c.err, new(*mysql.MySQLError)) {
		c.err = nil // Unlike information_schema, SHOW has temporary tables, but it refuses the name of a WITH.
	}
	for _, row := range rows {
		kind := cmp.Or(mysqlTimeKinds[typeWord.FindString(row[1])], textTime)
		if kind == zonelessTime && row[len(row)-1] == UTCComment {
			kind = utcTime
		}
		columns = append(columns, catalogColumn{strings.ToLower(row[0]), kind})
	}
	c.tables[name] = columns
	return columns
}

func (c *catalog) kindOf(origin script.Origin) timeKind {
	for _, tables := range origin.Tables {
		var kinds []timeKind
		for _, name := range tables {
			for i, column := range c.columns(name) {
				if column.name == origin.Name || origin.Name == "" && i == origin.Position {
					kinds = append(kinds, column.kind)
				}
			}
		}
		if kinds != nil {
			return agreed(kinds)
		}
	}
	return mysqlFunctions[origin.Name]
}

func (c *catalog) kindOfAll(origins []script.Origin) timeKind {
	kinds := make([]timeKind, len(origins))
	for i, origin := range origins {
		kinds[i] = c.kindOf(origin)
	}
	return agreed(kinds)
}

// agreed is the kind of a value that may come from any of several. With none, it is a literal.
func agreed(kinds []timeKind) timeKind {
	switch kinds = slices.Compact(kinds); len(kinds) {
	case 0:
		return textTime
	case 1:
		return kinds[0]
	}
	return unknownTime
}
