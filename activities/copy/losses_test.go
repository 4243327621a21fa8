package copystep

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rota/rota/activities/internal/steptest"
)

func TestReplaceNeedsRowsUnlessTheyComeFromAQuery(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (id int)", "CREATE TABLE none (id int)", "INSERT INTO t VALUES (1)")
		parquet, query := newFile(t, "none.parquet"), with{"db": db.URL, "query": "SELECT * FROM none"}
		must(t, in(db, "none"), parquet)
		for _, from := range []with{csvOf(t, "id\n"), fileOf(t, "in.jsonl", "\n"), parquet, in(db, "none")} {
			assert.ErrorContains(t, try(t.Context(), from, in(db, "t"), replace).Err, "set min_rows: 0")
			must(t, from, in(db, "t"))
		}
		assert.ErrorContains(t, try(t.Context(), query, in(db, "t"), replace, with{"min_rows": 1}).Err, "min_rows is 1, but the source has 0")
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\n2\n"), in(db, "t"), with{"min_rows": 2}).Err, "min_rows is 2, but the source has 1")
		assert.Equal(t, []string{"1"}, db.Rows("SELECT * FROM t"))
		must(t, query, in(db, "t"), replace)
		assert.Empty(t, db.Rows("SELECT * FROM t"))
	})
}

func TestMinRowsKeepsAFile(t *testing.T) {
	target := fileOf(t, "out.csv", "old")
	assert.ErrorContains(t, try(t.Context(), csvOf(t, "id\n"), target, with{"min_rows": 1}).Err, "min_rows is 1")
	assert.Equal(t, "old", contentOf(t, target))
}

func TestReplaceNeedsEveryFilledColumnThatHasNoDefault(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		id := map[string]string{"postgres": "int GENERATED ALWAYS AS IDENTITY", "mysql": "int AUTO_INCREMENT KEY", "sqlite": "INTEGER PRIMARY KEY"}[db.Kind]
		db.Do("CREATE TABLE t (id "+id+`, n int, twice int GENERATED ALWAYS AS (n * 2) STORED, blank varchar(9) DEFAULT '', unused text,
			email varchar(9) DEFAULT NULL)`, "INSERT INTO t (n, email) VALUES (1, NULL), (2, 'a@b')")
		for _, from := range []with{csvOf(t, "n\n3\n"), {"db": db.URL, "query": "SELECT 3 AS n"}} {
			assert.Regexp(t, `no column "email".* missing_columns: default`, try(t.Context(), from, in(db, "t"), replace).Err)
		}
		assert.ErrorContains(t, try(t.Context(), csvOf(t, "n\n3\n"), in(db, "t"), with{"missing_columns": "fail"}).Err, `no column "email"`)
		assert.Equal(t, []string{"NULL", "a@b"}, db.Rows("SELECT email FROM t ORDER BY n"))
		must(t, csvOf(t, "n,email\n3,c@d\n"), in(db, "t"), replace)
		must(t, csvOf(t, "n\n4\n"), in(db, "t"), replace, with{"missing_columns": "default"})
		assert.Equal(t, []string{"8|NULL"}, db.Rows("SELECT twice, email FROM t"))
	})
}
