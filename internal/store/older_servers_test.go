package store

import (
	"context"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/store/testdb"
)

// olderServer returns a database of the first schema, and a server on it that has renewed its lease until stop is called.
func olderServer(t *testing.T) (url string, migrator *goose.Provider, stop func()) {
	url = testdb.Postgres(t)
	backend, err := newPostgres(url, nil)
	require.NoError(t, err)
	db, err := backend.open()
	require.NoError(t, err)
	migrator, err = newMigrator(db, goose.DialectPostgres)
	require.NoError(t, err)
	_, err = migrator.UpTo(t.Context(), 1)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return url, migrator, keepLease(t, db, "old")
}

// keepLease writes as a server of the first release does.
func keepLease(t *testing.T, db *sqlx.DB, name string) (stop func()) {
	renew := func() error {
		_, err := db.Exec(`SELECT pg_advisory_xact_lock(` + writerLock + `); DELETE FROM leases WHERE server = '` + name + `';
			INSERT INTO leases VALUES ('` + name + `', ` + selectMicros + ` / 1000 + 3000)`)
		return err
	}
	ctx, cancel := context.WithCancel(t.Context())
	var renewing errgroup.Group
	first := renew()
	renewing.Go(func() error {
		err := first
		for ; err == nil && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			err = renew()
		}
		return err
	})
	stop = func() {
		cancel()
		require.NoError(t, renewing.Wait())
	}
	t.Cleanup(stop)
	return stop
}

func TestAMigrationIsRefusedUntilTheOlderServerHasStopped(t *testing.T) {
	t.Parallel()
	url, migrator, stop := olderServer(t)
	_, err := Open(t.Context(), Config{URL: url})
	require.ErrorIs(t, err, errOlderServer)
	version, err := migrator.GetDBVersion(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 1, version)

	stop()
	openPostgres(t, Config{URL: url})
	outdated, err := isOutdated(t.Context(), migrator)
	require.NoError(t, err)
	require.False(t, outdated)
}

func TestServersThatUpgradeTogetherDoNotRefuseEachOther(t *testing.T) {
	t.Parallel()
	url, _, stop := olderServer(t)
	stop()
	type opened struct {
		*Store
		err error
	}
	servers := make(chan opened)
	for i := range 3 {
		time.AfterFunc(time.Duration(i)*time.Second, func() { // The later ones are still watching when the first takes its lease.
			s, err := Open(t.Context(), Config{URL: url})
			servers <- opened{s, err}
		})
	}
	for _, name := range []string{"a", "b", "c"} {
		s := <-servers
		require.NoError(t, s.err)
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		keepLease(t, s.db, name)
	}
}
