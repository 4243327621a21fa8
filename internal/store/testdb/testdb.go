// Package testdb gives a test an empty database on a real server, and drops it when the test ends.
//
// ROTA_TEST_POSTGRES and ROTA_TEST_MYSQL hold the URLs of users who may create databases.
// A test whose variable is unset is skipped, or fails if CI is set.
package testdb

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/lib/pq" // The "postgres" driver.
	"github.com/stretchr/testify/require"
)

// Postgres returns the postgres:// URL of a new database.
func Postgres(t testing.TB) string {
	t.Helper()
	admin := adminURL(t, "ROTA_TEST_POSTGRES")
	// FORCE ends the connections of a process that the test killed.
	admin.Path = "/" + create(t, "postgres", admin.String(), " WITH (FORCE)")
	return admin.String()
}

// MySQL returns the mysql:// URL of a new database.
func MySQL(t testing.TB) string {
	t.Helper()
	admin := adminURL(t, "ROTA_TEST_MYSQL")
	admin.Path = "/" + create(t, "mysql", MySQLDSN(t, admin.String()), "")
	return admin.String()
}

// MySQLDSN turns a mysql:// URL into what sql.Open("mysql", ...) takes.
func MySQLDSN(t testing.TB, address string) string {
	t.Helper()
	u, err := url.Parse(address)
	require.NoError(t, err)
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", u.Host, strings.TrimPrefix(u.Path, "/")
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	return config.FormatDSN()
}

func adminURL(t testing.TB, variable string) *url.URL {
	t.Helper()
	address := os.Getenv(variable)
	if address == "" {
		lack(t, variable)
	}
	u, err := url.Parse(address)
	require.NoError(t, err, variable)
	return u
}

func lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("it needs %s", what)
}

func create(t testing.TB, driver, dsn, dropOptions string) (name string) {
	t.Helper()
	admin, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, admin.Close()) })
	admin.SetMaxIdleConns(0)

	name = "rota_test_" + strings.ToLower(rand.Text())
	_, err = admin.Exec("CREATE DATABASE " + name)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := admin.Exec("DROP DATABASE " + name + dropOptions)
		require.NoError(t, err)
	})
	return name
}
