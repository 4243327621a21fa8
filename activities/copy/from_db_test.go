package copystep

import (
	"context"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
)

// throughPQ gives the URL an option that only lib/pq has.
func throughPQ(t *testing.T, db steptest.DB) steptest.DB {
	u, err := url.Parse(db.URL)
	require.NoError(t, err)
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&load_balance_hosts=disable", "&")
	db.URL = u.String()
	return db
}

func TestCancelStopsASourcesQuery(t *testing.T) {
	for kind, query := range map[string]string{"postgres": "SELECT pg_sleep(600)", "mysql": "SELECT SLEEP(600)"} {
		t.Run(kind, func(t *testing.T) {
			db, to := steptest.NewDB(t, kind), newFile(t, "out.csv")
			db.RequireCancelStops("SELECT %(600)%", func(ctx context.Context) error { return try(ctx, with{"db": db.URL, "query": query}, to).Err })
		})
	}
}

func TestAQueryThatFailsLateFailsTheCopy(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	db.Do("CREATE TABLE t (n int)")
	option, _ := rejecting(t, 10)
	for _, from := range []steptest.DB{db, throughPQ(t, db)} {
		for _, options := range []with{nil, option} {
			err := try(t.Context(), with{"db": from.URL, "query": "SELECT 1 / (9000 - i) AS n FROM generate_series(1, 9999) i"}, in(db, "t"), options).Err
			assert.ErrorContains(t, err, "division by zero")
			assert.NotContains(t, err.Error(), "rejects")
		}
		assert.ErrorContains(t, try(t.Context(), with{"db": from.URL, "query": "SELECT nope"}, in(db, "t")).Err, `"nope" does not exist`)
	}
	assert.Empty(t, db.Rows("SELECT * FROM t"))
}

func TestAFailedTargetStopsAnEndlessQuery(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	db.Do("CREATE TABLE t (n int PRIMARY KEY)")
	assert.ErrorContains(t, try(t.Context(), with{"db": db.URL, "query": "SELECT generate_series(1, 1e15::bigint) % 3 AS n"}, in(db, "t")).Err, "row 4: ")
}

func TestSQLiteFilesCanBeCopiedToEachOtherAtOnce(t *testing.T) {
	a, b, file := steptest.NewDB(t, "sqlite"), steptest.NewDB(t, "sqlite"), csvOf(t, manyRows(20000))
	must(t, file, in(a, "t"))
	must(t, file, in(b, "t"))
	alias := a
	alias.URL += "?_pragma=foreign_keys(1)"
	var copies sync.WaitGroup
	for _, pair := range [][2]steptest.DB{{a, b}, {b, a}, {alias, a}} {
		copies.Go(func() { assert.NoError(t, try(t.Context(), in(pair[0], "t"), in(pair[1], "u")).Err) })
	}
	copies.Wait()
	assert.Equal(t, []string{"40000", "20000"}, append(a.Rows("SELECT count(*) FROM u"), b.Rows("SELECT count(*) FROM u")...))
}
