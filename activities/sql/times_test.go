package sqlstep

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
)

// The arguments a and b are 10:00 and 12:00 in UTC.
var window = with{"a": "2024-06-01T12:00:00+02:00", "b": "2024-06-01T12:00:00Z", "both": []string{"2024-06-01T12:00:00+02:00", "2024-06-01T12:00:00Z"}}

// comparisons holds for rows 1 to 4 at 09:59:59.5, 10:00, 11:00 and 12:00 in UTC.
var comparisons = map[string]string{
	"at >= :a AND at < :b": "2 3", "at > :a": "3 4", ":a >= t.at": "1 2", "at = :a": "2", "at <> :a": "1 3 4",
	"at BETWEEN :a AND :b": "2 3 4", "at NOT IN (:both)": "1 3", ":a BETWEEN at AND at": "2", ":a NOT BETWEEN at AND at": "1 3 4",
	"(at, id) > (:a, 1)": "2 3 4", ":a IS NULL OR COALESCE(at, at) > :a": "3 4",
	"id IN (SELECT id FROM t u WHERE u.at < :a)": "1", ":b <= (SELECT at FROM t u WHERE u.id = t.id)": "4",
}

func ids(t *testing.T, db steptest.DB, where string, options with) string {
	t.Helper()
	in := with{"query": "SELECT id FROM t WHERE " + where + " ORDER BY id", "args": window}
	for key, value := range options {
		in[key] = value
	}
	result := try(t.Context(), db, in)
	if result.Err != nil {
		return result.Err.Error()
	}
	var found []string
	for _, row := range result.Outputs.Rows {
		var r struct{ ID int }
		require.NoError(t, json.Unmarshal(row, &r))
		found = append(found, fmt.Sprint(r.ID))
	}
	return strings.Join(found, " ")
}

func assertComparisons(t *testing.T, db steptest.DB, options with) {
	t.Helper()
	for where, want := range comparisons {
		assert.Equal(t, want, ids(t, db, where, options), where)
	}
}

// fill makes the table with a script, so that its literals are in the session's zone.
func fill(t *testing.T, db steptest.DB, columnType string, values ...string) {
	script := "DROP TABLE IF EXISTS t; CREATE TABLE t (id int, at " + columnType + ")"
	for i, value := range values {
		script += fmt.Sprintf("; INSERT INTO t VALUES (%d, '%s')", i+1, value)
	}
	must(t, db, with{"query": script})
}

var inShanghai = []string{"2024-06-01 17:59:59.5", "2024-06-01 18:00:00", "2024-06-01 19:00:00", "2024-06-01 20:00:00"}

func onServers(t *testing.T, test func(t *testing.T, db steptest.DB, zoned, zoneless string)) {
	t.Run("postgres", func(t *testing.T) { test(t, steptest.NewDB(t, "postgres").In(8), "timestamptz", "timestamp") })
	t.Run("mysql", func(t *testing.T) { test(t, steptest.NewDB(t, "mysql").In(8), "TIMESTAMP(3) NULL", "DATETIME(3)") })
}

func TestAnInstantMeetsAColumnWithAZone(t *testing.T) {
	onServers(t, func(t *testing.T, db steptest.DB, zoned, _ string) {
		fill(t, db, zoned, inShanghai...)
		assertComparisons(t, db, nil)
		assert.Equal(t, "1 2 3 4", ids(t, db, "at > :a AND at < :b AND now() > :a", with{"args": with{"a": "0001-01-01T00:00:00Z", "b": "9999-01-01T00:00:00Z"}}))
		assert.Equal(t, "2", ids(t, db, "at = :a", with{"args": with{"a": "2024-06-01 18:00"}}), "with no zone, it is as a literal")
		assert.Equal(t, "2", ids(t, db, "at = :a", with{"args": with{"a": "2024-06-01 10:00"}, "assume_timezone": "UTC"}))
		must(t, db, with{"args": window, "query": `INSERT INTO t VALUES (5, :a); INSERT INTO t (at, id) SELECT :a, 6; UPDATE t SET at = :a WHERE at = :b`})
		assert.Equal(t, "2 4 5 6", ids(t, db, "at = '2024-06-01 18:00'", nil))
	})
}

func TestAnInstantMeetsAColumnWithNoZone(t *testing.T) {
	onServers(t, func(t *testing.T, db steptest.DB, _, zoneless string) {
		fill(t, db, zoneless, inShanghai...)
		for where := range comparisons {
			assert.Regexp(t, `has no time zone.*\(\+08:00\).* set assume_timezone`, ids(t, db, where, nil), where)
		}
		assert.ErrorContains(t, try(t.Context(), db, with{"query": "INSERT INTO t VALUES (5, :a)", "args": window}).Err, "set assume_timezone")
		assertComparisons(t, db, with{"assume_timezone": "Asia/Shanghai"})
		fresh := with{"query": "SELECT max(at) FROM t", "expect": "2024-06-01T12:00:00Z"}
		assert.ErrorContains(t, try(t.Context(), db, fresh).Err, "set assume_timezone")
		fresh["assume_timezone"] = "+08:00"
		must(t, db, fresh)

		fill(t, db, zoneless, "2024-06-01 09:59:59.5", "2024-06-01 10:00", "2024-06-01 11:00", "2024-06-01 12:00")
		assertComparisons(t, db.In(0), nil)
	})
}

func TestAnInstantMeetsText(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db = db.In(8)
		for _, values := range [][]string{
			{"2024-06-01 09:59:59.5", "2024-06-01 10:00:00.000", "2024-06-01T11:00", "2024-06-01T12:00:00"},
			{"2024-06-01T15:29:59.5+05:30", "2024-06-01 06:30:00 -0330", "2024-06-01 03:00:00-08", "2024-06-01T12:00:00Z"},
		} {
			fill(t, db, "varchar(40)", values...)
			assertComparisons(t, db, nil)
		}
		fill(t, db, "text", inShanghai...)
		assertComparisons(t, db, with{"assume_timezone": "Asia/Shanghai"})

		fill(t, db, "text", "by hand", "2024-06-01 10:00:00 UTC")
		out := must(t, db, with{"args": window, "query": "DELETE FROM t WHERE at = :a; INSERT INTO t VALUES (3, :a); UPDATE t SET at = :b WHERE at <> :a; SELECT at, :a AS a FROM t ORDER BY id"})
		assert.Equal(t, []raw{raw(`{"at":"2024-06-01T12:00:00Z","a":"2024-06-01T12:00:00+02:00"}`), raw(`{"at":"2024-06-01T12:00:00+02:00","a":"2024-06-01T12:00:00+02:00"}`)}, out.Rows)
		assert.Equal(t, "1 3", ids(t, db, ":a < :b", nil))
	})
}

func TestAnInstantMeetsADateAtItsOwnOffset(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		for _, columnType := range []string{"date", "text"} {
			fill(t, db, columnType, "2024-03-30", "2024-03-31", "2024-04-01")
			day := with{"args": with{"a": "2024-03-31T00:00:00+01:00", "b": "2024-04-01T00:00:00+02:00"}}
			assert.Equal(t, "2", ids(t, db.In(-5), "at >= :a AND at < :b", day), columnType)
		}
	})
}

func TestAnInstantDoesNotMeetANumber(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		fill(t, db, "bigint", "1717236000")
		assert.Regexp(t, "UNIX_TIMESTAMP|unixepoch|invalid input syntax", ids(t, db, "at >= :a", nil))
		seconds := map[string]string{"postgres": "extract(epoch FROM :a::timestamptz)", "mysql": "UNIX_TIMESTAMP(:a)", "sqlite": "unixepoch(:a)"}[db.Kind]
		assert.Equal(t, "1", ids(t, db.In(8), "at = "+seconds, nil))
	})
}

func TestPostgresComputesWithAnInstant(t *testing.T) {
	db := steptest.NewDB(t, "postgres").In(8)
	fill(t, db, "timestamp", "2024-06-01 10:00", "2024-06-01 11:00", "2024-06-01 19:00")
	assert.Equal(t, "3", ids(t, db, "at = :b::timestamptz - interval '1 hour'", nil), "the cast settles it as PostgreSQL does")
	db.Do("COMMENT ON COLUMN t.at IS 'UTC'")
	for _, where := range []string{
		"at = :b::timestamptz - interval '1 hour'", "at + interval '1 hour' = CAST(:b AS timestamptz)", "at = :b::timestamp - interval '1 hour'",
		"at + interval '1 hour' = :b::timestamptz AT TIME ZONE 'UTC'", ":b = at AT TIME ZONE 'UTC' + interval '1 hour'",
	} {
		assert.Equal(t, "2", ids(t, db, where, nil), where)
	}
}

func TestSQLiteComputesWithAnInstant(t *testing.T) {
	db := steptest.NewDB(t, "sqlite")
	fill(t, db, "TIMESTAMP", "2024-06-01T08:00:00Z", "2024-06-01T09:00:00Z")
	assert.Equal(t, "2", ids(t, db, "at >= datetime(:a, '-1 hour')", nil))
}

func TestMySQLComputesWithAnInstantOrRefuses(t *testing.T) {
	db := steptest.NewDB(t, "mysql").In(8)
	fill(t, db, "TIMESTAMP(3) NULL", inShanghai...)
	for _, where := range []string{
		"at > :b - INTERVAL 1 HOUR", "at > DATE_SUB(:b, INTERVAL 1 HOUR)", "at = CAST(:b AS DATETIME) AND DATE(at) = DATE(:a)",
		"TIMESTAMPDIFF(MINUTE, at, FROM_UNIXTIME(UNIX_TIMESTAMP(:b))) = 0", "id IN (WITH c AS (SELECT * FROM t) SELECT id FROM c WHERE c.at = :b)",
	} {
		assert.Equal(t, "4", ids(t, db, where, nil), where)
	}
	assert.Contains(t, ids(t, db, "TIMESTAMPDIFF(MINUTE, at, :b) = 0", nil), "FROM_UNIXTIME(UNIX_TIMESTAMP(:name))")
	assert.Contains(t, ids(t, db, "CONVERT_TZ(at, '+08:00', '+00:00') = :b", nil), "set assume_timezone")
	assert.Equal(t, "4", ids(t, db, "CONVERT_TZ(at, '+08:00', '+00:00') = :b", with{"assume_timezone": "UTC"}))
	assert.ErrorContains(t, try(t.Context(), db, with{"query": "SET @b = :b; SELECT id FROM t WHERE at = @b", "args": window}).Err, "drops the offset")
}

func TestAMySQLScriptKeepsItsZoneAndOutputsItsOffset(t *testing.T) {
	db := steptest.NewDB(t, "mysql").In(8)
	fill(t, db, "TIMESTAMP(3) NULL", inShanghai...)
	out := must(t, db, with{
		"query":  "SELECT min(at) AS first, CAST(max(at) AS DATETIME) AS last, TIMESTAMPDIFF(HOUR, UTC_TIMESTAMP(), NOW()) AS ahead FROM t",
		"expect": with{"first": []string{"2024-06-01 17:59:59.5", "2024-06-01T09:59:59.5Z"}},
	})
	assert.Equal(t, `{"first":"2024-06-01T17:59:59.5+08:00","last":"2024-06-01 20:00:00","ahead":8}`, string(out.Row))
}
