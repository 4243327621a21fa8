package steps_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestReplaceLosesNothingUnlessItIsAllowedTo(t *testing.T) {
	onEach(t, func(t *testing.T, u *rotatest.User, db database) {
		db.do("CREATE TABLE t (id int, email text)", "INSERT INTO t VALUES (1, 'a@b')", "CREATE TABLE u AS SELECT * FROM t")
		u.Write("empty.jsonl", "")
		u.Write("narrow.csv", "id\n2\n")
		output := u.Fails(db.run(u, `
steps:
  empty: {uses: copy, with: {from: {file: empty.jsonl}, to: {db: DB, table: t}, mode: replace}}
  narrow: {uses: copy, with: {from: {file: narrow.csv}, to: {db: DB, table: u}, mode: replace}}`)...)
		require.Contains(t, output, "set min_rows: 0")
		require.Contains(t, output, "set missing_columns: default")
		require.Equal(t, "a@b", db.value("SELECT email FROM t JOIN u USING (id, email)"))

		u.Rota(db.run(u, `
steps:
  empty: {uses: copy, with: {from: {file: empty.jsonl}, to: {db: DB, table: t}, mode: replace, min_rows: 0}}
  narrow: {uses: copy, with: {from: {file: narrow.csv}, to: {db: DB, table: u}, mode: replace, missing_columns: default}}`)...)
		require.Equal(t, "0", db.value("SELECT count(*) FROM t"))
		require.Equal(t, "2", db.value("SELECT id FROM u WHERE email IS NULL"))
	})
}
