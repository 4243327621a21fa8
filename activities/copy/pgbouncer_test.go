package copystep

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
	"github.com/rota/rota/internal/store/testdb"
)

func TestACopyWorksThroughPgBouncer(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	db.URL = testdb.PgBouncer(t, db.URL)
	key := with{"key": []string{"id"}}
	must(t, csvOf(t, "id,at\n1,2024-06-01T09:00:00Z\n2,2024-06-01T09:00:00Z\n"), in(db, "t"), upsert, key)
	must(t, csvOf(t, "id,at\n2,2024-06-01T11:00:00Z\n3,2024-06-01T12:00:00Z\n"), in(db, "t"), upsert, key)
	later := with{"db": db.URL, "query": "SELECT id FROM t WHERE at > :a ORDER BY id", "args": with{"a": "2024-06-01T10:00:00Z"}}
	must(t, later, in(db, "u"), replace)
	require.Equal(t, []string{"2", "3"}, db.Rows("SELECT id FROM u ORDER BY id"))

	rejects, _ := rejecting(t, 1)
	part := with{"mode": "replace", "where": "at > :a", "args": with{"a": "2024-06-01T10:00:00Z"}, "new_columns": "add"}
	must(t, csvOf(t, "id,at,n\n1,2024-06-01T11:00:00Z,1\n4,2024-06-01T11:00:00Z,2\n"), in(db, "t"), part, rejects)
	require.Equal(t, []string{"1|NULL", "4|2"}, db.Rows("SELECT id, n FROM t ORDER BY id"))
}
