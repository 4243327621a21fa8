package sqlstep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/rota/rota/activities/internal/steptest"
)

func TestAnIdentifierIsOnlyEverAName(t *testing.T) {
	steptest.OnEach(t, func(t *testing.T, db steptest.DB) {
		db.Do("CREATE TABLE kept (id int)")
		for _, name := range []any{"order", "Big Table", "订单", 2027, "a\"`'; DROP TABLE kept; -- ? :id $1 \\", []string{"v1.2"}} {
			out := must(t, db, with{
				"query":       "CREATE TABLE {{t}} ({{ c }} int); -- {{nothing}}\nINSERT INTO {{t}} VALUES (:id); SELECT {{t}}.{{c}}, '{{other}}' AS text FROM {{t}}",
				"identifiers": with{"t": name, "c": "select"}, "args": with{"id": 7},
			})
			assert.JSONEq(t, `{"select": 7, "text": "{{other}}"}`, string(out.Row), name)
		}
		assert.Len(t, db.Tables(), 7)
	})
	db := steptest.NewDB(t, "sqlite")
	db.Do("CREATE TABLE t (id int)")
	assert.Equal(t, "0", string(must(t, db, with{"query": "SELECT count(*) FROM {{t}}", "identifiers": with{"t": "main.t"}}).Value))
}

func TestAMisusedIdentifierIsRefusedAtValidation(t *testing.T) {
	for input, want := range map[string]string{
		`"query": "SELECT 1;\nSELECT * FROM {{tabel}}", "identifiers": {"table": "a"}`:     `line 2: identifiers has no tabel; did you mean "table"?`,
		`"query": "SELECT * FROM orders_{{r}}", "identifiers": {"r": "eu"}`:                "nothing may be joined",
		`"query": "SELECT * FROM {{r}}{{r}}", "identifiers": {"r": "eu"}`:                  "nothing may be joined",
		`"query": "SELECT 1 WHERE a = '{{r}}'", "identifiers": {"r": "eu"}`:                "within quotes",
		`"query": "SELECT {{ ref('a') }}"`:                                                 "no expression",
		`"query": "SELECT {{r}}", "identifiers": {"r": "a..b"}`:                            "identifiers.r: a name, or a part",
		`"query": "SELECT {{r}}", "identifiers": {"r": null}`:                              "must be a name",
		`"query": "SELECT {{r}}", "identifiers": {"r": "` + strings.Repeat("x", 64) + `"}`: "63 bytes",
		`"query": "SELECT 1", "file": "a.sql"`:                                             "give one of them",
		`"query": "\\set ON_ERROR_STOP on\nSELECT 1"`:                                      "command of psql",
	} {
		assert.Contains(t, steptest.Faults(Handler, `{"db": "postgres://h/d", `+input+`}`), want)
	}
	assert.Contains(t, steptest.Faults(Handler, `{"db": "sqlite:a", "query": "SELECT :a FROM {{r}}", "identifiers": {"r": "${{ a..b }}"}}`, "identifiers.r"), "has no value for :a")
}

func TestAFileGivesTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "-- The total.\nSELECT 'é\n' || :a;\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	db, path := steptest.NewDB(t, "sqlite"), filepath.Join(t.TempDir(), "a.sql")
	in := with{"file": path, "args": with{"a": "x"}}
	require.ErrorContains(t, try(t.Context(), db, in).Err, "a.sql: no such file")
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), wide, clean + "\x1a"} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		assert.JSONEq(t, `"é\nx"`, string(must(t, db, in).Value))
	}
	require.NoError(t, os.WriteFile(path, []byte("SELECT\n'\xe9'"), 0o600))
	require.ErrorContains(t, try(t.Context(), db, in).Err, "line 2 is not UTF-8")
}
