package sqlstep

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
	"github.com/rota/rota/internal/store/testdb"
)

func TestScriptsWorkThroughPgBouncer(t *testing.T) {
	db := steptest.NewDB(t, "postgres").In(8)
	db.URL = testdb.PgBouncer(t, db.URL)
	fill(t, db, "timestamptz", inShanghai...)
	for _, transaction := range []bool{true, false} {
		assertComparisons(t, db, with{"transaction": transaction})
		out := must(t, db, with{"query": "UPDATE t SET id = id WHERE id > :n; SELECT :n + 1", "args": with{"n": 1}, "transaction": transaction})
		require.EqualValues(t, 3, out.RowsAffected)
		require.Equal(t, "2", string(out.Value))
	}

	const own = "BEGIN; DELETE FROM t WHERE id = 4; DELETE FROM t WHERE at < :a; "
	must(t, db, with{"query": own + "ROLLBACK", "args": window, "transaction": false})
	require.Equal(t, []string{"4"}, db.Rows("SELECT count(*) FROM t"))
	must(t, db, with{"query": own + "COMMIT", "args": window, "transaction": false})
	require.Equal(t, []string{"2", "3"}, db.Rows("SELECT id FROM t ORDER BY id"))
}

func TestBytesThatWereOutputCanBeAnArgument(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	out := must(t, db, with{"query": `SELECT '\x00ff'::bytea`})
	require.Equal(t, "2", string(must(t, db, with{"query": "SELECT length(CAST(:b AS bytea))", "args": with{"b": out.Value}}).Value))
}
