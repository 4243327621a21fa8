package database

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rota/rota/activities/internal/script"
	"github.com/rota/rota/activities/internal/table"
)

// UTCComment is the comment of a column that has no zone, and is known to hold UTC.
const UTCComment = "UTC"

// A sessionZone learns the session's offsets from the server, whose zone may have no name but SYSTEM.
// It serves one statement, since the next may set another zone.
type sessionZone struct {
	ctx     context.Context
	session *Session
	samples map[int64]int
	// err is the first query's that failed. The offsets then mean nothing.
	err error
}

func (s *Session) zone(ctx context.Context) *sessionZone {
	return &sessionZone{ctx: ctx, session: s, samples: map[int64]int{}}
}

func (z *sessionZone) sample(unix int64) int {
	query := "SELECT extract(timezone FROM to_timestamp($1))::int"
	if z.session.Dialect == script.MySQL {
		const day = 24 * 60 * 60
		unix = min(max(unix, day), 1<<31-1-day) // Its zones end with the range of TIMESTAMP.
		query = "SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(t)) - t FROM (SELECT CAST(? AS SIGNED) AS t) AS sample"
	}
	offset, known := z.samples[unix]
	if !known && z.err == nil {
		z.err = z.session.conn.QueryRowContext(z.ctx, query, unix).Scan(&offset)
		z.samples[unix] = offset
	}
	return offset
}

// offset bisects a stretch of 12 days only if the clocks change in it, so that many times cost few queries.
func (z *sessionZone) offset(t time.Time) int {
	for width := int64(1 << 20); ; width /= 2 {
		start := t.Unix() &^ (width - 1)
		if offset := z.sample(start); width == 1 || offset == z.sample(start+width) {
			return offset
		}
	}
}

// isUTC reports whether the session is on UTC at a time, and in the other season too.
func (z *sessionZone) isUTC(t time.Time) bool {
	return z.session.Dialect == script.SQLite || z.offset(t) == 0 && z.offset(t.AddDate(0, 6, 0)) == 0
}

// LocalColumns returns a test of the names of a statement's columns: true if a time there that has no zone
// is not known to be in UTC. No rows may be open.
func (s *Session) LocalColumns(ctx context.Context, statement script.Statement) (func(name string) bool, error) {
	if zone := s.zone(ctx); zone.isUTC(time.Now()) || zone.err != nil {
		return func(string) bool { return false }, zone.err
	}
	c := s.catalog(ctx)
	tables := statement.Tables()
	for _, name := range tables {
		c.columns(name)
	}
	return func(name string) bool {
		return c.kindOf(script.Origin{Name: strings.ToLower(name), Tables: [][]string{tables}}) != utcTime
	}, c.err
}

// AddOffsets gives MySQL's TIMESTAMP values, which come in the session's zone, their offsets. No rows may be open.
func (s *Session) AddOffsets(ctx context.Context, columns []table.Column, rows [][]table.Value) error {
	zone := s.zone(ctx)
	for _, row := range rows {
		for i, v := range row {
			if s.Dialect != script.MySQL || columns[i].Kind != table.Instant {
				continue
			}
			if reading, kind := table.ParseTime(v.Text); kind == table.Timestamp {
				at, err := table.Offsets(zone.offset).Instant(reading)
				if err != nil && zone.err == nil {
					return fmt.Errorf("column %q: %s %w: select its UNIX_TIMESTAMP(), or %s", columns[i].Name, v, err, utcRemedy)
				}
				row[i] = table.Value{Kind: table.Instant, Text: at.Format(time.RFC3339Nano)}
			}
		}
	}
	return zone.err
}
