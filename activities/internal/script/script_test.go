package script

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var wholeStatements = map[Dialect][]string{
	Postgres: {
		`SELECT 'a;''b', "c;", E'\';', '\', $$;$$, $f$ $$; $f$, a$b$ /* ; /* ; */ ; */ FROM t`,
		`SELECT x::int, a[1:n], doc ? 'key', ':a' -- :b ;` + "\n+ 1",
		`CREATE FUNCTION f(int) RETURNS int BEGIN ATOMIC SELECT 1; SELECT CASE WHEN true THEN $1 END; END`,
		`CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)`,
		`CREATE TRIGGER g AFTER INSERT ON t EXECUTE FUNCTION f()`,
	},
	MySQL: {
		"SELECT 'a\\';', \"b;\", `c;\\`, 1--1, @a:=1 # ;\n+ 1",
		`CREATE PROCEDURE p() BEGIN IF 1 THEN SELECT 1; END IF; CASE WHEN 1 THEN SELECT 2; END CASE; l: LOOP LEAVE l; END LOOP; END`,
		`/*!40101 SET NAMES utf8mb4 */`,
	},
	SQLite: {
		"SELECT [a;b], `c;`, '\\'",
		`CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET a = CASE WHEN new.end THEN 1 END; DELETE FROM u; END`,
		`CREATE TABLE event AS SELECT 1 AS begin`,
	},
}

func TestParseSplitsOnlyBetweenStatements(t *testing.T) {
	for dialect, want := range wholeStatements {
		statements, err := Parse(dialect, "-- first\n;"+strings.Join(want, ";\n\n")+"; /* last */", nil)
		require.NoError(t, err, dialect)
		var got []string
		for _, s := range statements {
			got = append(got, s.SQL)
		}
		assert.Equal(t, want, got)
		assert.Equal(t, 2, statements[0].Line)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for _, c := range [][3]string{
		{"SELECT 1;\nSELECT 'a", ``, "line 2: a quote is not closed"},
		{"SELECT $a$", ``, "line 1: a $a$ string is not closed"},
		{"/* /* */", ``, "line 1: a comment is not closed"},
		{"-- nothing", ``, "has no statement"},
		{"SELECT 1;\nSELECT :b", `{"a":1}`, "has no value for :b, in the statement on line 2"},
		{"SELECT ?, ?", `[1]`, "has no value for ?, in the statement on line 1"},
		{"SELECT $2", `[1,2]`, "has 2 values, but the SQL uses 1"},
	} {
		_, err := Parse(Postgres, c[0], json.RawMessage(c[1]))
		assert.EqualError(t, err, c[2])
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`SELECT :a, 'b;', $$;$$ /* ; */; SELECT 1 IN (:c)`)
	f.Fuzz(func(t *testing.T, text string) { checkParse(t, text) })
}

func TestAnyRunOfTokensParsesSoundly(t *testing.T) {
	pieces := append(strings.Fields("; ; ( ) ' '' \" ` [ ] \\ $$ $a$ E' /* */ /*! -- # :: ? $1 :a :b :c IN( NOT IS :t :t BETWEEN AND = > . , AS SELECT FROM INTO VALUES SET UPDATE INTERVAL CAST( t CREATE TRIGGER BEGIN CASE END IF"), " ", " ", "\n")
	rapid.Check(t, func(t *rapid.T) {
		for _, run := range rapid.SliceOfN(rapid.SliceOf(rapid.SampledFrom(pieces)), 100, 100).Draw(t, "runs") {
			checkParse(t, strings.Join(run, ""))
		}
	})
}

// checkParse requires that statements are whole pieces of the text, and that no argument enters them.
func checkParse(t require.TestingT, text string) {
	const marker = "<data>"
	args, _ := json.Marshal(map[string]any{"t": "2027-01-31T09:00:00Z", "a": marker, "b": []string{}, "c": []any{marker, 1.5, nil}})
	for dialect := range wholeStatements {
		statements, _ := Parse(dialect, text, args)
		for _, s := range statements {
			for _, arg := range s.Times() {
				require.Equal(t, arg.Text, s.Args[arg.Position])
			}
			if !strings.Contains(text, marker) {
				require.NotContains(t, s.SQL, marker)
			}
			var source strings.Builder
			for _, token := range s.tokens {
				source.WriteString(token.text)
			}
			require.Contains(t, text, source.String())
			again, err := split(dialect, source.String()+";")
			require.NoError(t, err)
			require.Len(t, again, 1)
		}
	}
}
