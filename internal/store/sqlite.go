package store

import (
	"context"
	"net/url"
	"path/filepath"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The database/sql driver.
)

type sqlite struct {
	path      string
	ephemeral bool
}

func (s sqlite) String() string { return s.path }
func (sqlite) now() time.Time   { return time.Now() }

func (s sqlite) open() (*sqlx.DB, error) {
	synchronous := "synchronous(FULL)"
	if s.ephemeral {
		synchronous = "synchronous(OFF)"
	}
	return openSQLite(s.path, url.Values{"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "journal_size_limit(67108864)", synchronous}})
}

func openSQLite(path string, options url.Values) (*sqlx.DB, error) {
	source, err := sqliteURL(path, options)
	if err != nil {
		return nil, err
	}
	return sqlx.Open("sqlite", source)
}

// openAsItIs neither makes nor migrates the file.
func openAsItIs(path string) (*sqlx.DB, error) {
	return openSQLite(path, url.Values{"mode": {"rw"}, "_pragma": {"busy_timeout(5000)"}})
}

func sqliteURL(path string, options url.Values) (string, error) {
	options.Add("_pragma", "fullfsync(1)") // On macOS a plain sync leaves the data in the drive's cache. Elsewhere this does nothing.
	path, err := filepath.Abs(path)        // In a URL, a relative path would start with a host.
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String(), err
}

func (sqlite) migrate(ctx context.Context, db *sqlx.DB) error {
	return migrate(ctx, db, goose.DialectSQLite3)
}

func (sqlite) start(ctx context.Context, s *Store) (err error) {
	const withOneWriter = 9
	s.db.SetMaxOpenConns(withOneWriter)
	s.db.SetMaxIdleConns(withOneWriter)
	writer := &sqliteWriter{store: s}
	s.reads, s.writer = &statements{on: s.db}, writer
	writer.lastID, _, err = first[int64](s.Read(ctx), selectLastID)
	return err
}
