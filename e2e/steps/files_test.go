package steps_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestAURLIsNeverAPath(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("in.csv", "id\n1\n")
	const source = `
params: {place: "gs://bucket"}
steps:
  from: {uses: copy, with: {from: {file: "PLACE/a.csv"}, to: {file: out.csv}}}
  to: {uses: copy, with: {from: {file: in.csv}, to: {file: "PLACE/a.csv"}}}
  db: {uses: sql, with: {db: "sqlite:PLACE/a.db", query: SELECT 1}}
  save: {uses: http, with: {url: "URL", save: "PLACE/a.csv"}}
  body: {uses: http, with: {url: "URL", body_file: "PLACE/a.csv"}}
  wait: {wait: {file: "PLACE/a.csv"}, timeout: 1m}`
	for command, place := range map[string]string{"validate": "gs://bucket", "run": "${{ params.place }}"} {
		text := strings.NewReplacer("PLACE", place, "URL", "http://"+rotatest.FreeAddress(t)).Replace(source)
		output := u.Fails(command, u.Write("dag.yaml", text))
		for _, key := range []string{"db: SQLite's file", "body_file:"} {
			require.Contains(t, output, key+" must be a local path, and gs:// is a URL's scheme", command)
		}
		for _, key := range []string{"from.file:", "to.file:", "save:", "wait.file:"} {
			require.Contains(t, output, key+" must be a path, or start with s3:// or sftp://", command)
		}
	}
	made, _ := filepath.Glob(u.Path("gs*"))
	require.Empty(t, made)
}

func TestNotesAndSpacesInACSVFileDoNotBecomeData(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("in.csv", "region,n\nNorth,5\nSouth, \n,\nNote: figures are provisional,\n")
	output := u.Fails("run", u.Write("dag.yaml", `
steps:
  doubtful: {uses: copy, with: {from: {file: in.csv}, to: {file: doubtful.jsonl}}}
  settled: {uses: copy, with: {from: {file: in.csv, footer_lines: 1}, to: {file: settled.jsonl}}}`))
	require.Contains(t, output, "line 5 could be a note below the table: set from.footer_lines to 1")
	require.NoFileExists(t, u.Path("doubtful.jsonl"))
	require.Equal(t, []string{`{"region":"North","n":5}`, `{"region":"South","n":null}`}, u.Lines("settled.jsonl"))
}

func TestPostgresFloatsKeepEveryDigit(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	db := newDatabase(t, u, "postgres")
	db.do("CREATE TABLE t AS SELECT 0.1::float8 + 0.2 AS f", "ALTER DATABASE "+db.value("SELECT current_database()")+" SET extra_float_digits = 0")
	u.Rota(db.run(u, `
steps:
  copy: {uses: copy, with: {from: {db: DB, table: t}, to: {file: out.csv}}}
  sql: {uses: sql, with: {db: DB, query: SELECT f FROM t, expect: "> 0.3"}}
  autocommit: {uses: sql, with: {db: DB, query: SELECT f FROM t, expect: "> 0.3", transaction: false}}`)...)
	require.Equal(t, "f\n0.30000000000000004\n", u.Read("out.csv"))
}
