package store

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"testing/fstest"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

func newMigrator(db *sqlx.DB, dialect goose.Dialect) (*goose.Provider, error) {
	entries, err := migrations.ReadDir("migrations")
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for _, entry := range entries {
		text, err := migrations.ReadFile("migrations/" + entry.Name())
		if err != nil {
			return nil, err
		}
		if dialect == goose.DialectPostgres { // Text must sort by its bytes, as in SQLite, whatever the database's locale.
			text = bytes.ReplaceAll(text, []byte(" TEXT"), []byte(` TEXT COLLATE "C"`))
			text = bytes.ReplaceAll(text, []byte("\n-- PostgreSQL: "), []byte("\n"))
		}
		files[entry.Name()] = &fstest.MapFile{Data: text}
	}
	return goose.NewProvider(dialect, db.DB, files)
}

func migrate(ctx context.Context, db *sqlx.DB, dialect goose.Dialect) error {
	migrator, err := newMigrator(db, dialect)
	if err != nil {
		return err
	}
	if outdated, err := isOutdated(ctx, migrator); !outdated || err != nil {
		return err
	}
	_, err = migrator.Up(ctx)
	return err
}

func isOutdated(ctx context.Context, migrator *goose.Provider) (bool, error) {
	stored, known, err := migrator.GetVersions(ctx)
	if err == nil && stored > known {
		err = fmt.Errorf("it was written by a newer Rota (schema %d; this one knows %d)", stored, known)
	}
	return stored < known, err
}

// Outdated reports whether Open would migrate a SQLite file. A file of a newer Rota is an error.
func Outdated(ctx context.Context, path string) (outdated bool, err error) {
	db, err := openAsItIs(path)
	if err != nil {
		return false, err
	}
	migrator, err := newMigrator(db, goose.DialectSQLite3)
	if err == nil {
		outdated, err = isOutdated(ctx, migrator)
	}
	if err = errors.Join(err, db.Close()); err != nil {
		return false, fmt.Errorf("open %s: %w", path, err)
	}
	return outdated, nil
}
