package copystep

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
)

func TestAFailedCopyLeavesTheFileAsItWas(t *testing.T) {
	zipped, parquet := export(t, csvOf(t, manyRows(9000)), "a.csv.gz"), export(t, csvOf(t, manyRows(10)), "a.parquet")
	missing := filepath.Join(t.TempDir(), "missing.db")
	for fault, from := range map[string]with{
		"line 9002 has 1 fields": csvOf(t, manyRows(9000)+"short\n"),
		"unexpected EOF":         fileOf(t, "cut.csv.gz", zipped[:len(zipped)-4]),
		"as Parquet":             fileOf(t, "cut.parquet", parquet[:len(parquet)-4]),
		"no such file":           {"db": "sqlite:" + missing, "table": "t"},
	} {
		target := fileOf(t, "out.csv", "old")
		assert.ErrorContains(t, try(t.Context(), from, target).Err, fault)
		assert.Equal(t, "old", contentOf(t, target))
		entries, err := os.ReadDir(filepath.Dir(target["file"].(string)))
		require.NoError(t, err)
		assert.Len(t, entries, 1)
	}
	assert.NoFileExists(t, missing)
}

func TestAReplacedFileKeepsItsLinkAndPermissions(t *testing.T) {
	real, link := fileOf(t, "real.csv", "old"), newFile(t, "link.csv")
	require.NoError(t, os.Symlink(real["file"].(string), link["file"].(string)))
	must(t, csvOf(t, "a\n1\n"), link)
	assert.Equal(t, "a\n1\n", contentOf(t, real))
	info, err := os.Stat(real["file"].(string))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())
}

func TestEncodings(t *testing.T) {
	from, to := csvOf(t, "name\ncaf\xe9\n"), newFile(t, "out.csv")
	from["encoding"], to["encoding"] = "windows-1252", "latin1"
	assert.Equal(t, "name\ncafé\n", export(t, from, "out.csv"))
	must(t, from, to)
	assert.Equal(t, "name\ncaf\xe9\n", contentOf(t, to))
	assert.ErrorContains(t, try(t.Context(), csvOf(t, "name\n😀\n"), to).Err, "line 2")
	from["encoding"] = "shift_jis"
	assert.ErrorContains(t, try(t.Context(), from, to).Err, "line 2 is not in the encoding")
}

func TestJSONLines(t *testing.T) {
	from := fileOf(t, "in.jsonl", "\uFEFF"+`{"b": 1.10, "a": "007"}`+"\r\n\r\n"+`{"late": {"x": [1]}, "b": 123456789012345678901}`)
	assert.Equal(t, `{"b":1.10,"a":"007","late":null}`+"\n"+`{"b":123456789012345678901,"a":null,"late":{"x":[1]}}`+"\n", export(t, from, "out.jsonl"))
	for line, fault := range map[string]string{
		`{"a": 1`: "line 2 is not one JSON object", `{} {}`: "line 2 is not one JSON object", `[1]`: "line 2 is not a JSON object",
		`{"a": 1, "a": 2}`: `line 2: the key "a" is given twice`, `{"a": "\ud800"}`: "line 2: the value",
	} {
		assert.ErrorContains(t, try(t.Context(), fileOf(t, "in.jsonl", "{}\n"+line), newFile(t, "out.csv")).Err, fault)
	}
}

func TestAnEmptyResultKeepsItsColumns(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE t (b int, a numeric, c text)")
		parquet := newFile(t, "out.parquet")
		must(t, in(db, "t"), parquet)
		must(t, parquet, in(db, "u"))
		assert.Equal(t, "b,a,c\n", export(t, in(db, "u"), "out.csv"))
	})
}

func TestValidate(t *testing.T) {
	for input, want := range map[string]string{
		`{}`:                           "with.from: must have either file or db, or files for a list of files\nwith.to: must have either file or db",
		`{"from": {"file": "a.xls"}}`:  "with.from.file: must end in",
		`{"from": {"db": "sqlite:a"}}`: "with.from: must have either query or table",
		`{"from": {"db": "sqlite:a", "query": "DELETE FROM t"}}`: "with.from.query: must be one statement that only reads",
		`{"from": {"db": "sqlite:a", "query": "SELECT :a"}}`:     "with.from.args: has no value for :a",
		`{"from": {"file": "a.parquet", "header_line": 2}}`:      "with.from.header_line: is only for a CSV file",
		`{"from": {"file": "a.csv", "encoding": "ansi"}}`:        "with.from.encoding: must name an encoding",
		`{"from": {"file": "a.csv", "date_format": "dd/mm"}}`:    "with.from.date_format: must be made of",
		`{"to": {"db": "sqlite:a"}}`:                             "with.to.table: is required",
		`{"to": {"file": "a.csv"}, "mode": "append"}`:            "with.mode: must be replace for a file",
		`{"mode": "merge"}`:                                      "with.mode: must be one of append, replace, upsert",
		`{"types": {"a": "decimal(2,3)"}}`:                       "with.types.a: must be one of",
	} {
		assert.Contains(t, steptest.Faults(Handler, input), want)
	}
	assert.Empty(t, steptest.Faults(Handler, `{"from": {"file": "${{ item }}", "delimiter": ";"}, "to": {"db": "${{ secrets.DWH }}", "table": "t"}, "types": {"a": "decimal(9, 2)"}}`, "from.file", "to.db"))
}
