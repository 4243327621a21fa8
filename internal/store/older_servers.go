package store

import (
	"context"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
)

const (
	// A server of any release renews its row in leases several times within this.
	renewalWindow = 3 * time.Second
	// A second window lets a server that was just told to stop go.
	renewalWindows = 2
)

var errOlderServer = errors.New("a server of an older Rota is still running on it, and this one must change the schema: " +
	"stop all the older servers, then start this one again; nothing has been changed")

// migrate refuses while a server of an older schema renews its lease. It goes by renewals and not by expiry,
// since the lease of a server that has just stopped is still valid, and that of one whose database was away is not.
func (p *postgres) migrate(ctx context.Context, db *sqlx.DB) error {
	if isCurrent(ctx, db) { // An ordinary start takes no lock, so a server that freezes in it holds up no other.
		return nil
	}
	defer p.connector.Migrating()()
	var seen int64
	for window := 0; ; window++ {
		latest, err := migrateUnlessRenewed(ctx, db, seen)
		switch {
		case err != nil || latest == seen:
			return err
		case window == renewalWindows:
			return errOlderServer
		}
		seen = latest
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(renewalWindow):
		}
	}
}

// isCurrent does not ask goose, which would make its table if that is missing.
func isCurrent(ctx context.Context, db *sqlx.DB) bool {
	var stored int64
	migrator, err := newMigrator(db, goose.DialectPostgres)
	if err != nil || db.GetContext(ctx, &stored, `SELECT MAX(version_id) FROM `+goose.DefaultTablename) != nil {
		return false
	}
	known := migrator.ListSources()
	return stored == known[len(known)-1].Version
}

// migrateUnlessRenewed returns the end of the latest lease if that is not the one seen and there is something to migrate; else it returns seen.
// It holds the writers' lock, so servers that start together take turns, and no lease is renewed meanwhile.
func migrateUnlessRenewed(ctx context.Context, db *sqlx.DB, seen int64) (latest int64, err error) {
	lock, err := db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = lock.Rollback() }()
	// The transaction is idle while other connections migrate, and a limit that the database sets on that would free the lock.
	if _, err := lock.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(`+writerLock+`)`); err != nil {
		return 0, err
	}
	migrator, err := newMigrator(db, goose.DialectPostgres)
	if err != nil {
		return 0, err
	}
	stored, known, err := migrator.GetVersions(ctx)
	if err != nil {
		return 0, err
	}
	if 0 < stored && stored < known {
		// Not on the lock's connection, whose hold on the table would block a migration that alters it.
		if err := db.GetContext(ctx, &latest, `SELECT COALESCE(MAX(expires_at), 0) FROM leases`); err != nil || latest != seen {
			return latest, err
		}
	}
	return seen, migrate(ctx, db, goose.DialectPostgres)
}
