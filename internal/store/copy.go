package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jmoiron/sqlx"
	driver "modernc.org/sqlite"
)

// CopyTo copies all of a SQLite store into an empty PostgreSQL one, in one transaction.
func (s *Store) CopyTo(ctx context.Context, target *Store) (rows int, err error) {
	tables, err := all[string](s.Read(ctx), `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name <> 'goose_db_version'`)
	if err != nil {
		return 0, err
	}
	tx, err := target.db.BeginTxx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	var inUse bool
	if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(`+writerLock+`)`); err != nil {
		return 0, err
	}
	if err := tx.GetContext(ctx, &inUse, `SELECT EXISTS (SELECT 1 FROM settings)`); err != nil || inUse {
		return 0, errors.Join(err, fmt.Errorf("a Rota server has already used %s; move the data to an empty database", target))
	}
	for _, table := range tables {
		n, err := copyTable(ctx, s.db, tx, table)
		if rows += n; err != nil {
			return 0, fmt.Errorf("copy the table %s: %w", table, err)
		}
	}
	return rows, tx.Commit()
}

func copyTable(ctx context.Context, from *sqlx.DB, to *sqlx.Tx, table string) (n int, err error) {
	rows, err := from.QueryxContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return 0, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	stream, err := to.PrepareContext(ctx, fmt.Sprintf(`COPY %s (%s) FROM STDIN`, table, strings.Join(columns, ", ")))
	if err != nil {
		return 0, err
	}
	for ; rows.Next() && err == nil; n++ {
		var values []any
		if values, err = rows.SliceScan(); err == nil {
			_, err = stream.ExecContext(ctx, values...)
		}
	}
	if err = errors.Join(err, rows.Err()); err == nil {
		_, err = stream.ExecContext(ctx)
	}
	return n, errors.Join(err, stream.Close())
}

// Snapshot copies SQLite files that are in use, each to the path that it maps to. While it takes its view of
// them it keeps the store at storePath from changing, so the copies are what a crash at one moment would leave.
func Snapshot(ctx context.Context, storePath string, copies map[string]string) error {
	writer, release, err := holdSQLite(ctx, storePath, `BEGIN IMMEDIATE`)
	if err != nil {
		return err
	}
	defer release()
	views := map[string]*sqlx.Conn{}
	for path := range copies {
		view, release, err := holdSQLite(ctx, path, `BEGIN; SELECT COUNT(*) FROM sqlite_schema`)
		if err != nil {
			return err
		}
		defer release()
		views[path] = view
	}
	if _, err := writer.ExecContext(ctx, `ROLLBACK`); err != nil {
		return err
	}
	for path, view := range views {
		if err := view.Raw(func(conn any) error { return backUp(conn, copies[path]) }); err != nil {
			return fmt.Errorf("copy %s: %w", path, err)
		}
	}
	return nil
}

func holdSQLite(ctx context.Context, path, begin string) (_ *sqlx.Conn, release func(), err error) {
	db, err := openSQLite(path, url.Values{"mode": {"rw"}, "_pragma": {"busy_timeout(60000)"}})
	if err != nil {
		return nil, nil, err
	}
	conn, err := db.Connx(ctx)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	release = func() { _, _ = conn.Close(), db.Close() }
	if _, err := conn.ExecContext(ctx, begin); err != nil {
		release()
		return nil, nil, fmt.Errorf("open %s: %w", path, err)
	}
	return conn, release, nil
}

func backUp(conn any, to string) error {
	target, err := sqliteURL(to, url.Values{})
	if err != nil {
		return err
	}
	backup, err := conn.(interface {
		NewBackup(string) (*driver.Backup, error)
	}).NewBackup(target)
	if err != nil {
		return err
	}
	_, err = backup.Step(-1)
	return errors.Join(err, backup.Finish())
}

// CheckIntegrity returns an error if a SQLite file is damaged.
func CheckIntegrity(ctx context.Context, path string) error {
	conn, release, err := holdSQLite(ctx, path, `BEGIN`)
	if err != nil {
		return err
	}
	defer release()
	var verdict string
	if err := conn.GetContext(ctx, &verdict, `PRAGMA integrity_check(1)`); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("%s is damaged: %s", path, verdict)
}
