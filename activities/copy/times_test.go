package copystep

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rota/rota/activities/internal/steptest"
)

func selecting(db steptest.DB, query string, args ...string) with {
	return with{"db": db.URL, "query": query, "args": args}
}

func TestAnInstantFindsWhatCopyStored(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db = db.In(-5)
		for _, content := range []string{"id,at\n1,2024-06-01 10:00:00\n2,2024-06-02 01:00:00\n", "id,at\n1,2024-06-01T12:00:00+02:00\n2,2024-06-01T20:00:00-05:00\n"} {
			for _, types := range []with{nil, {"at": "timestamp"}, {"at": "timestamptz"}} {
				db.Do("DROP TABLE IF EXISTS t")
				must(t, csvOf(t, content), in(db, "t"), with{"types": types})
				window := selecting(db, "SELECT id FROM t WHERE at >= ? AND at < ?", "2024-06-01T18:00:00+08:00", "2024-06-02T01:00:00Z")
				assert.Equal(t, "id\n1\n", export(t, window, "out.csv"), "%v of %s", types, content)
			}
		}
	})
}

func TestATimeWithNoZoneIsNotGuessedToBeAnInstant(t *testing.T) {
	for kind, types := range map[string]string{"postgres": "local timestamp, at timestamptz", "mysql": "local DATETIME, at TIMESTAMP NULL"} {
		t.Run(kind, func(t *testing.T) {
			db := steptest.NewDB(t, kind).In(8)
			db.Do("CREATE TABLE t ("+types+")", "INSERT INTO t (local) VALUES ('2024-06-01 18:00')")
			from := selecting(db, "SELECT local AS at FROM t")
			assert.ErrorContains(t, try(t.Context(), from, in(db, "t")).Err, "set from.assume_timezone")
			assert.ErrorContains(t, try(t.Context(), from, newFile(t, "out.csv"), with{"types": with{"at": "timestamptz"}}).Err, "set from.assume_timezone")
			must(t, from, in(db, "twin"))
			assert.ErrorContains(t, try(t.Context(), in(db, "twin"), in(db, "t")).Err, "set from.assume_timezone", "a copy of it has no zone either")
			from["assume_timezone"] = "Asia/Shanghai"
			must(t, from, in(db, "t"))

			since := selecting(db, "SELECT at FROM t WHERE at = ?", "2024-06-01 10:00:00")
			assert.ErrorContains(t, try(t.Context(), since, newFile(t, "out.csv")).Err, "set from.assume_timezone")
			since["assume_timezone"] = "UTC"
			assert.Equal(t, "at\n2024-06-01T10:00:00Z\n", export(t, since, "out.csv"))
			assert.Equal(t, "at\n2024-06-01T10:00:00Z\n", export(t, selecting(db, "SELECT at FROM t WHERE at = '2024-06-01 18:00'"), "out.csv"))
		})
	}
}

func TestALoadOnMySQLLeavesDefaultsTheServersClock(t *testing.T) {
	db := steptest.NewDB(t, "mysql").In(-5)
	db.Do("CREATE TABLE t (at TIMESTAMP NULL, loaded DATETIME DEFAULT CURRENT_TIMESTAMP)")
	must(t, csvOf(t, "at\n2024-06-01T12:00:00+02:00\n"), in(db, "t"))
	assert.Equal(t, []string{"1717236000|5"}, db.Rows("SELECT UNIX_TIMESTAMP(at), TIMESTAMPDIFF(HOUR, loaded, UTC_TIMESTAMP()) FROM t"))
}

func TestAFileHasTheZoneThatItIsGiven(t *testing.T) {
	instants := with{"types": with{"at": "timestamptz"}}
	inParis := func(content string) with {
		file := csvOf(t, content)
		file["assume_timezone"] = "Europe/Paris"
		return file
	}
	assert.Equal(t, "at\n2024-06-01T10:00:00Z\n2024-06-01T12:00:00Z\n", export(t, inParis("at\n2024-06-01 12:00\n2024-06-01 12:00Z\n"), "out.csv", instants))
	for at, fault := range map[string]string{"2024-10-27 02:30": "could be at +02:00 or at +01:00", "2024-03-31 02:30": "is skipped"} {
		assert.ErrorContains(t, try(t.Context(), inParis("at\n"+at), newFile(t, "out.csv"), instants).Err, fault)
	}
}
