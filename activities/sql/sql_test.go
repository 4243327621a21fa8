package sqlstep

import (
	"context"
	"encoding/json"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/activitytest"
	"github.com/rota/rota/activities/internal/steptest"
)

type (
	with = steptest.With
	raw  = json.RawMessage
)

func try(ctx context.Context, db steptest.DB, in with) activitytest.Result[outputs] {
	in["db"] = db.URL
	return activitytest.Run[outputs](ctx, Handler, activitytest.Attempt{With: in})
}

func must(t *testing.T, db steptest.DB, in with) outputs {
	t.Helper()
	result := try(t.Context(), db, in)
	require.NoError(t, result.Err)
	return result.Outputs
}

func TestArgsWorkAlikeAcrossAScript(t *testing.T) {
	const hostile = `'); DROP TABLE t; -- \ :id ?`
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int, note text)")
		for query, args := range map[string]any{
			"INSERT INTO t VALUES (:id, :note); UPDATE t SET id = :id; SELECT * FROM t WHERE id = :id": with{"id": 1, "note": hostile},
			"INSERT INTO t VALUES (?, ?); UPDATE t SET id = ?; SELECT * FROM t":                        []any{"1", hostile, 1},
			"INSERT INTO t VALUES ($2, $1); UPDATE t SET id = $2; SELECT * FROM t WHERE id = $2":       []any{hostile, 1},
		} {
			out := must(t, db, with{"query": query, "args": args})
			assert.JSONEq(t, `{"id": 1, "note": "'); DROP TABLE t; -- \\ :id ?"}`, string(out.Row))
			assert.EqualValues(t, 2, out.RowsAffected)
			db.Do("DELETE FROM t")
		}
	})
}

func TestArgsKeepTheirMeaning(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int, note text)", "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, NULL)")
		args := raw(`{"some": [1, 3], "none": [], "nothing": null, "a": "a", "half": 1.5, "nine": 9, "ten": 10, "yes": true}`)
		for where, want := range map[string]string{
			"id IN (:some)": "2", "id IN (:none)": "0", "id NOT IN (:none)": "3", "id + 0 > :half": "2", ":nine < :ten": "3",
			":nothing IS NULL OR note = :nothing": "3", ":a IS NULL OR note = :a": "1", ":yes": "3",
		} {
			assert.Equal(t, want, string(must(t, db, with{"query": "SELECT count(*) FROM t WHERE " + where, "args": args}).Value), where)
		}
	})
}

func TestOutputsAreExact(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (big bigint, price decimal(10,2), code text, blank text, missing text, day date)",
			"INSERT INTO t VALUES (9007199254740993, 19.90, '007', '', NULL, '2027-01-31')")
		assert.Equal(t, `{"big":9007199254740993,"price":19.90,"code":"007","blank":"","missing":null,"day":"2027-01-31"}`,
			string(must(t, db, with{"query": "SELECT * FROM t"}).Row))
		assert.Equal(t, outputs{Rows: []raw{}, Row: raw("null"), Value: raw("null")}, must(t, db, with{"script": "SELECT * FROM t WHERE big = 0"}))
		if db.Kind != "sqlite" {
			assert.Equal(t, "12345678901234567890.12345679", string(must(t, db, with{"query": "SELECT ? + 0.00000001", "args": raw("12345678901234567890.12345678")}).Value))
		}
	})
}

func TestSQLiteTimesKeepTheirSpelling(t *testing.T) {
	db := steptest.NewDB(t, "sqlite")
	db.Do("CREATE TABLE t (at DATETIME)", "INSERT INTO t VALUES ('2027-01-01T09:00:00+02:00'), ('2027-01-02 09:00')")
	out := must(t, db, with{"query": "SELECT at FROM t ORDER BY at DESC -- newest first"})
	assert.Equal(t, []raw{raw(`{"at":"2027-01-02 09:00"}`), raw(`{"at":"2027-01-01T09:00:00+02:00"}`)}, out.Rows)
}

func TestReturningCountsAndReturns(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		out := must(t, db, with{"query": "CREATE TABLE t (id int); INSERT INTO t VALUES (7), (8) RETURNING id; DELETE FROM t WHERE id = 7"})
		assert.Equal(t, []any{"7", int64(2), int64(3)}, []any{string(out.Value), out.RowCount, out.RowsAffected})
		assert.Equal(t, []string{"8"}, db.Rows("SELECT id FROM t"))
	})
}

func TestAFailureRollsBack(t *testing.T) {
	const digits = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900) "
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int)")
		for fault, in := range map[string]with{
			"the statement on line 2":         {"query": "SELECT * FROM missing"},
			"expected value = 0, but found 1": {"query": "SELECT count(*) FROM t", "expect": 0},
			"over the 256 KiB":                {"query": digits + "SELECT a.i FROM n a, n b, n c, n d"},
			"row_count = 0, but found 810000": {"query": digits + "SELECT a.i FROM n a, n b", "expect": with{"row_count": 0}},
			`two columns are named "a"`:       {"query": "SELECT 1 AS a, 2 AS a"},
		} {
			in["query"] = "INSERT INTO t VALUES (1);\n" + in["query"].(string)
			assert.ErrorContains(t, try(t.Context(), db, in).Err, fault)
			assert.Empty(t, db.Rows("SELECT * FROM t"), fault)
		}
	})
}

func TestMySQLSaysWhatItCommitted(t *testing.T) {
	db := steptest.NewDB(t, "mysql")
	err := try(t.Context(), db, with{"query": "CREATE TABLE t (id int);\nINSERT INTO t VALUES (1);\nSELECT nothing"}).Err
	assert.ErrorContains(t, err, "MySQL commits at a statement such as that on line 1")
	assert.Empty(t, db.Rows("SELECT * FROM t"))
}

func TestWithoutATransaction(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	result := try(t.Context(), db, with{"query": "CREATE TABLE t (id int); VACUUM t; DO $$ BEGIN RAISE NOTICE 'hello'; END $$; SELECT nothing", "transaction": false})
	assert.ErrorContains(t, result.Err, `"nothing" does not exist`)
	assert.Contains(t, result.Log, "hello")
	assert.Equal(t, []string{"t"}, db.Tables())
}

func TestCancelStopsTheQueryOnTheServer(t *testing.T) {
	for kind, query := range map[string]string{"postgres": "SELECT pg_sleep(3600)", "mysql": "SELECT BENCHMARK(1e12, SHA2('a', 256))"} {
		t.Run(kind, func(t *testing.T) {
			db := steptest.NewDB(t, kind)
			db.Do("CREATE TABLE t (id int)")
			db.RequireCancelStops(query, func(ctx context.Context) error {
				return try(ctx, db, with{"query": "INSERT INTO t VALUES (1); " + query}).Err
			})
			assert.Empty(t, db.Rows("SELECT * FROM t"))
		})
	}
}

func TestParallelWritersOfOneSQLiteFileTakeTurns(t *testing.T) {
	db := steptest.NewDB(t, "sqlite")
	db.Do("CREATE TABLE t (n int)", "INSERT INTO t VALUES (0)")
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			assert.NoError(t, try(t.Context(), db, with{"query": "SELECT n FROM t; UPDATE t SET n = n + 1"}).Err)
		})
	}
	writers.Wait()
	assert.Equal(t, []string{"16"}, db.Rows("SELECT n FROM t"))
}

func TestSQLitePathIsRelativeToTheStep(t *testing.T) {
	dir := t.TempDir()
	result := activitytest.Run[outputs](t.Context(), Handler, activitytest.Attempt{Dir: dir, With: with{"db": "sqlite:new/50% #1.db", "query": "CREATE TABLE t (a)"}})
	require.NoError(t, result.Err)
	assert.FileExists(t, filepath.Join(dir, "new", "50% #1.db"))
}

func TestErrorsHideThePassword(t *testing.T) {
	for _, kind := range []string{"postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			u, err := url.Parse(steptest.NewDB(t, kind).URL)
			require.NoError(t, err)
			for _, credentials := range []string{"u:hunter2", "hunter2:hunter2", "u:hunter2%zz", "u:1/hunter2", "u:hunter2#", "u:1?hunter2"} {
				err := try(t.Context(), steptest.DB{URL: kind + "://" + credentials + "@" + u.Host + "/db"}, with{"query": "SELECT 1"}).Err
				require.Error(t, err)
				assert.NotContains(t, err.Error(), "hunter2")
			}
		})
	}
}
