package connector

import (
	"bytes"
	"database/sql"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest/netproxy"
	"github.com/rota/rota/internal/store/testdb"
)

func TestHostsAreListedAsLibpqOrLibPQListsThem(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://u:p%2C%40@a/db":                   "a:5432",
		"postgresql://u:p%2C%40@a:1,b,[::1]:3/db":     "a:1 b:5432 ::1:3",
		"postgres://u:p,@@a:1,b:2/db?sslmode=disable": "a:1 b:2",
		"postgres://u:p,@@/db?host=a,b&port=1,2":      "a:1 b:2",
	} {
		hosts, name, err := parse(address)
		require.NoError(t, err, address)
		var got []string
		for _, host := range hosts {
			require.Equal(t, []string{"u", "p,@", "db"}, []string{host.User, host.Password, host.Database}, address)
			got = append(got, fmt.Sprint(host.Host, ":", host.Port))
		}
		require.Equal(t, want, strings.Join(got, " "))
		require.NotContains(t, name, "@")
	}
	for _, address := range []string{"mysql://u:secret@a/db", "postgres://u:secret/x@a/db", "host=a password=secret"} {
		_, _, err := parse(address)
		require.ErrorIs(t, err, errNotURL, address)
	}
}

func TestWhenAConnectionIsGivenUp(t *testing.T) {
	require.ErrorIs(t, judge(notWorking, askAfter, true), errSilent)
	require.NoError(t, judge(unanswered, askAfter, false))
	require.ErrorIs(t, judge(unanswered, unansweredLimit, false), errSilent)
	require.NoError(t, judge(working, time.Minute, false))
	require.ErrorIs(t, judge(working, statementLimit, false), errTooSlow)
	require.NoError(t, judge(working, time.Hour, true))
	require.NoError(t, judge(unanswered, time.Hour, true))
}

// open's log may be read once the database is closed.
func open(t *testing.T, address string) (*sql.DB, *bytes.Buffer) {
	log := new(bytes.Buffer)
	c, err := New(address, slog.New(slog.NewTextHandler(log, nil)))
	require.NoError(t, err)
	db := sql.OpenDB(c)
	t.Cleanup(func() { _ = db.Close() })
	return db, log
}

func behindProxy(t *testing.T, address string) (*netproxy.Proxy, string) {
	proxy, address, err := netproxy.StartFor(address, 0)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy, address
}

func directAndPooled(t *testing.T, test func(t *testing.T, address string)) {
	t.Parallel()
	t.Run("direct", func(t *testing.T) { t.Parallel(); test(t, testdb.Postgres(t)) })
	t.Run("PgBouncer", func(t *testing.T) { t.Parallel(); test(t, testdb.PgBouncer(t, testdb.Postgres(t))) })
}

func TestASilentConnectionIsDroppedWithItsLocksAndASlowOneIsNot(t *testing.T) {
	directAndPooled(t, func(t *testing.T, address string) {
		proxy, address := behindProxy(t, address)
		db, log := open(t, address+"&application_name="+url.QueryEscape(strings.Repeat("夜'", 30)))
		tx, err := db.Begin()
		require.NoError(t, err)
		_, err = db.Exec(`SELECT 1`) // This connection stays idle.
		require.NoError(t, err)
		_, err = tx.Exec(`SELECT pg_advisory_xact_lock(1)`)
		require.NoError(t, err)

		proxy.Silence()
		require.ErrorIs(t, tx.Commit(), errSilent)
		_, err = db.Exec(`SELECT pg_advisory_xact_lock(1), pg_sleep($1)`, (askAfter + 2*grace + 2*watchEvery).Seconds())
		require.NoError(t, err)
		require.NoError(t, db.Close())
		require.Equal(t, 1, strings.Count(log.String(), "went silent"), log.String())
	})
}

func TestAHostThatHangsIsLeftForTheNext(t *testing.T) {
	t.Parallel()
	direct := testdb.Postgres(t)
	proxy, address := behindProxy(t, direct)
	u, _ := url.Parse(direct)
	db, _ := open(t, strings.Replace(address, proxy.Address(), proxy.Address()+","+u.Host, 1))
	require.NoError(t, db.Ping())
	proxy.SetDelay(time.Hour)
	_, err := db.Exec(`SELECT 1`)
	require.ErrorIs(t, err, errSilent)
	require.NoError(t, db.Ping())
}
