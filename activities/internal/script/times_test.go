package script

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimesFindWhatEachMeets(t *testing.T) {
	args := json.RawMessage(`{"t": "2027-01-31T09:00:00Z", "ts": ["2027-01-31T09:00:00Z", 1], "day": "2027-01-31"}`)
	for query, want := range map[string]string{
		"SELECT :t, :day FROM a WHERE :t IS NULL OR x LIKE :t":                        "none, none, none",
		"SELECT * FROM a WHERE a.x>=:t AND :t <> `y`":                                 "compared a.x, compared `y`",
		"SELECT * FROM a WHERE x NOT BETWEEN :t AND :t OR :t BETWEEN y AND z LIMIT 1": "compared x, compared x, compared y, compared z",
		"SELECT * FROM a WHERE x NOT IN (:ts) AND (y, id) > (:t, 1)":                  "compared x, compared y",
		"SELECT * FROM a WHERE (COALESCE(x, y) > COALESCE(NULLIF(:t, ''), '2000'))":   "compared COALESCE(x, y)",
		"SELECT * FROM a WHERE x > :t - INTERVAL -1 DAY AND y < DATE_ADD(:t, z)":      "changed x, changed y",
		"SELECT * FROM a WHERE j->>'$.x' = :t AND y = STR_TO_DATE(:t, '%Y')":          "compared j->>'$.x', none",
		"SELECT CASE WHEN x > :t THEN 1 END, :t < :t, :t = '' FROM a":                 "compared x, compared :t, none, none",
		"UPDATE a SET x = :t, y = COALESCE(:t, y), z = y > :t WHERE x = :t":           "stored x, stored y, compared y, compared x",
		"INSERT INTO a (id, x) VALUES (1, :t), (2, CONCAT(:t))":                       "stored x, none",
		"INSERT INTO a SELECT id, :t FROM b WHERE x > :t":                             "stored column 2 of a, compared x",
		"INSERT INTO a SELECT *, :t FROM b":                                           "none",
		"INSERT INTO a SET x = :t ON DUPLICATE KEY UPDATE n = VALUES(n), y = :t":      "stored x, stored y",
		"INSERT INTO a VALUES (1) ON DUPLICATE KEY UPDATE n = VALUES(n), y = :t":      "stored y",
		"SET @x = :t": "none",
	} {
		statements, err := Parse(MySQL, query, args)
		require.NoError(t, err)
		var got []string
		for _, arg := range statements[0].Times() {
			switch {
			case arg.Compared:
				got = append(got, "compared "+arg.Other)
			case arg.Stored:
				got = append(got, "stored "+arg.Other)
			case arg.Other != "":
				got = append(got, "changed "+arg.Other)
			default:
				got = append(got, "none")
			}
		}
		assert.Equal(t, want, strings.Join(got, ", "), query)
	}
}

func TestAColumnIsSoughtInTheNearestQueryFirst(t *testing.T) {
	for query, want := range map[string]string{
		"INSERT INTO a SELECT * FROM s.b, c WHERE x > ?":                    "[[s.b c] [s.b c]]",
		"SELECT * FROM a LEFT JOIN b AS o ON o.x > ?":                       "[[b] [a b]]",
		"DELETE FROM a WHERE id IN (SELECT id FROM b WHERE x > ?)":          "[[b] [a b]]",
		"DELETE FROM a WHERE EXISTS (SELECT 1 FROM b WHERE a.x > ?)":        "[[] [a] [a b]]",
		"SELECT x FROM a UNION ALL SELECT x FROM b WHERE x > ?":             "[[b] [a b]]",
		"SELECT * FROM (SELECT * FROM a) q WHERE x > ?":                     "[[] [a]]",
		"SELECT * FROM (SELECT CONVERT_TZ(x, 1, 2) x FROM a) q WHERE x > ?": "[[] []]",
	} {
		statements, err := Parse(MySQL, query, json.RawMessage(`"2027-01-31T09:00:00Z"`))
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(statements[0].Times()[0].Origins[0].Tables), query)
	}
}
