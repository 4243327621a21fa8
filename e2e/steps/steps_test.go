// Package steps_test drives the real binary through the built-in steps, on real databases.
package steps_test

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // The "sqlite" driver.

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/store/testdb"
)

// A database is a URL for Rota, and a connection that owes nothing to Rota.
type database struct {
	*sql.DB
	t         *testing.T
	kind, url string
}

func open(t *testing.T, kind, url string) database {
	source := strings.TrimPrefix(url, "sqlite:")
	if kind == "mysql" {
		source = testdb.MySQLDSN(t, url)
	}
	db, err := sql.Open(kind, source)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return database{db, t, kind, url}
}

// newDatabase makes one whose sessions are not on UTC, where it has zones.
func newDatabase(t *testing.T, u *rotatest.User, kind string) database {
	switch kind {
	case "postgres":
		return open(t, kind, withOption(testdb.Postgres(t), "timezone=America/New_York"))
	case "mysql":
		return open(t, kind, withOption(testdb.MySQL(t), "time_zone=%27%2B08:00%27"))
	}
	return open(t, kind, "sqlite:"+u.Path("test.db"))
}

func withOption(url, option string) string {
	if strings.Contains(url, "?") {
		return url + "&" + option
	}
	return url + "?" + option
}

func onEach(t *testing.T, test func(*testing.T, *rotatest.User, database)) {
	t.Parallel()
	for _, kind := range []string{"postgres", "mysql", "sqlite"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := rotatest.NewUser(t)
			test(t, u, newDatabase(t, u, kind))
		})
	}
}

func (db database) do(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		require.NoError(db.t, err, statement)
	}
}

func (db database) value(query string) (text string) {
	db.t.Helper()
	require.NoError(db.t, db.QueryRow(query).Scan(&text), query)
	return text
}

// run is the command for a DAG in which DB stands for the database.
func (db database) run(u *rotatest.User, source string) []string {
	return []string{"run", u.Write("dag.yaml", strings.ReplaceAll(source, "db: DB", `db: "`+db.url+`"`))}
}
