package script

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzANameAddsNoCode(f *testing.F) {
	f.Add("SELECT {{t}}.a, '{{' FROM {{ t }}; SELECT 1", "a\"`;--")
	f.Fuzz(func(t *testing.T, text, name string) {
		for _, d := range []Dialect{Postgres, MySQL, SQLite} {
			tokens := func(name string) (counts []int) {
				filled, _ := FillIdentifiers(d, text, map[string][]string{"t": {name}})
				statements, _ := split(d, filled)
				for _, statement := range statements {
					counts = append(counts, len(statement.tokens))
				}
				return counts
			}
			require.Equal(t, tokens("plain"), tokens(name))
		}
	})
}
