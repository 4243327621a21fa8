package copystep

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/activitytest"
	"github.com/rota/rota/activities/internal/steptest"
)

func manyRows(count int) string {
	text := []byte("id,name\n")
	for i := range count {
		text = fmt.Appendf(text, "%d,%s\n", i+1, strings.Repeat("n", 100))
	}
	return string(text)
}

func TestRelativePathsOnAFreshDatabase(t *testing.T) {
	path := csvOf(t, manyRows(12000))["file"].(string)
	attempt := activitytest.Attempt{Dir: strings.TrimSuffix(path, "in.csv"), With: with{
		"from": with{"file": "in.csv"}, "to": with{"db": "sqlite:dwh.db", "table": "orders"}, "mode": "replace",
	}}
	result := activitytest.Run[outputs](t.Context(), Handler, attempt)
	require.NoError(t, result.Err)
	assert.Equal(t, outputs{Rows: 12000, Columns: []string{"id", "name"}, Created: true, Files: result.Outputs.Files}, result.Outputs)
	assert.Equal(t, []string{"5000 rows", "10000 rows", "12000 rows"}, activitytest.Run[outputs](t.Context(), Handler, attempt).Progress)
	assert.FileExists(t, attempt.Dir+"dwh.db")
}

func TestModes(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		const all = "SELECT * FROM t ORDER BY id"
		db.Do("CREATE TABLE t (id int PRIMARY KEY, full_name text, kept int DEFAULT 9)", "INSERT INTO t VALUES (1, 'a', 1)")
		must(t, csvOf(t, "Full Name,ID\nb,2\n"), in(db, "t"))
		assert.Equal(t, []string{"1|a|1", "2|b|9"}, db.Rows(all))
		must(t, csvOf(t, "id,full_name\n1,x\n3,y\n3,z\n"), in(db, "t"), upsert)
		assert.Equal(t, []string{"1|x|1", "2|b|9", "3|z|9"}, db.Rows(all))
		must(t, csvOf(t, "id\n1\n"), in(db, "t"), upsert)
		assert.Len(t, db.Rows(all), 3)
		must(t, csvOf(t, "id\n4\n"), in(db, "t"), replace, with{"missing_columns": "default"})
		assert.Equal(t, []string{"4|NULL|9"}, db.Rows(all))
		must(t, fileOf(t, "empty.jsonl", ""), in(db, "t"), replace, with{"min_rows": 0})
		assert.Empty(t, db.Rows(all))
	})
}

func TestUpsertCreatesItsKey(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		file := csvOf(t, "Code,Part,n\na,1,1\nA,1,2\n\"a \",1,3\na,2,4\n")
		assert.ErrorContains(t, try(t.Context(), file, in(db, "t"), upsert).Err, "set key")
		must(t, file, in(db, "t"), upsert, with{"key": []string{"Code", "part"}})
		must(t, file, in(db, "t"), upsert)
		assert.Equal(t, []string{"1", "2", "3", "4"}, db.Rows("SELECT n FROM t ORDER BY n"))
	})
}

func TestParallelCopiesShareANewTable(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		file := csvOf(t, manyRows(2000))
		var copies sync.WaitGroup
		for range 4 {
			copies.Go(func() { assert.NoError(t, try(t.Context(), file, in(db, "t")).Err) })
		}
		copies.Wait()
		assert.Equal(t, []string{"8000"}, db.Rows("SELECT count(*) FROM t"))
	})
}

func TestAFailedCopyLeavesTheTableAsItWas(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int PRIMARY KEY, name text, email varchar(9) UNIQUE)", "INSERT INTO t VALUES (0, 'old', 'a@b')")
		many := "Title\n\n" + manyRows(6000)
		for _, c := range []struct {
			content, table, fault string
			options               with
		}{
			{many + "1,again\n", "t", "line 6004: ", with{"mode": "replace", "missing_columns": "default"}},
			{many + "1,again\n", "t", "line 6004: ", nil},
			{many + "short\n", "t", "line 6004 has 1 fields", upsert},
			{many + ",x\n", "t", `line 6004: column "id" is part of the key`, upsert},
			{many + "1,again\n", "fresh", "line 6004: ", with{"key": "id"}},
			{many, "fresh", "create is false", with{"create": false}},
			{"id,nmae\n1,a\n", "t", `no column "nmae", only id, name, email`, replace},
			{"id,name,email\n5,new,a@b\n", "t", "(?i)unique", upsert},
			{"id,name\n5,old\n", "t", "(?i)unique", with{"mode": "upsert", "key": "name"}},
		} {
			err := try(t.Context(), csvOf(t, c.content), in(db, c.table), c.options).Err
			require.Error(t, err, c.fault)
			assert.Regexp(t, c.fault, err.Error())
			assert.Equal(t, []string{"0|old|a@b"}, db.Rows("SELECT * FROM t"))
			assert.Equal(t, []string{"t"}, db.Tables())
		}
	})
}

func TestReplaceDoesNotCascade(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)")
		if db.Kind == "sqlite" {
			db.URL += "?_pragma=foreign_keys(1)"
		}
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\n1\n"), in(db, "t"), replace).Err, "rows of child")
	})
}

func TestAnEngineThatCannotRollBackIsRefused(t *testing.T) {
	db := steptest.NewDB(t, "mysql")
	db.Do("CREATE TABLE t (id int) ENGINE MyISAM")
	assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\n1\n"), in(db, "t")).Err, "MyISAM")
}

func TestNamesAreOnlyNames(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		const content, name = "select,\"a\"\"`); drop table x; -- ? :a $1 %s\"\n1,2\n", "Odd \"`'; name"
		must(t, csvOf(t, content), in(db, name), upsert, with{"key": "select"})
		assert.False(t, must(t, csvOf(t, content), in(db, name), replace).Created)
		assert.Equal(t, content, export(t, in(db, name), "out.csv"))
	})
}

func TestASchemaQualifiesATable(t *testing.T) {
	db := steptest.NewDB(t, "postgres")
	db.Do("CREATE SCHEMA stage", `CREATE TABLE stage."Exact" (id int)`)
	must(t, csvOf(t, "id\n1\n"), in(db, "stage.Exact"))
	must(t, in(db, "stage.Exact"), in(db, "Stage.Folded"))
	assert.Equal(t, []string{"1"}, db.Rows("SELECT id FROM stage.folded"))
}

func TestATableCanBeReplacedFromItself(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		must(t, csvOf(t, manyRows(40000)), in(db, "t"))
		must(t, with{"db": db.URL, "query": "SELECT id + 1 AS id, name FROM t WHERE id > :least;", "args": with{"least": 10}}, in(db, "t"), replace)
		assert.Equal(t, []string{"39990|12"}, db.Rows("SELECT count(*), min(id) FROM t"))
	})
}

func TestCancelStopsALoadThatWaitsOnTheServer(t *testing.T) {
	for kind, pattern := range map[string]string{"postgres": "COPY %", "mysql": "INSERT %"} {
		t.Run(kind, func(t *testing.T) {
			db := steptest.NewDB(t, kind)
			db.Do("CREATE TABLE t (id int PRIMARY KEY)")
			blocker, err := db.Begin()
			require.NoError(t, err)
			defer func() { _ = blocker.Rollback() }()
			_, err = blocker.Exec("INSERT INTO t VALUES (2)")
			require.NoError(t, err)
			file := csvOf(t, "id\n1\n2\n")
			db.RequireCancelStops(pattern, func(ctx context.Context) error { return try(ctx, file, in(db, "t")).Err })
			assert.Empty(t, db.Rows("SELECT * FROM t"))
		})
	}
}
