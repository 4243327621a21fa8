// Package steptest holds what the tests of the built-in steps share.
package steptest

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/internal/store/testdb"
)

// With is a step's input, or a mapping within it.
type With = map[string]any

// DB is an empty database, and a connection to it that owes nothing to the steps.
type DB struct {
	Kind, URL string
	*sql.DB
	t testing.TB
}

// Kinds are the databases that the steps support.
var Kinds = []string{"postgres", "mysql", "sqlite"}

// NewDB makes a database of one of the Kinds.
func NewDB(t testing.TB, kind string) DB {
	db := DB{Kind: kind, t: t}
	var dsn string
	switch kind {
	case "postgres":
		db.URL = testdb.Postgres(t)
		dsn = db.URL
	case "mysql":
		db.URL = testdb.MySQL(t)
		dsn = testdb.MySQLDSN(t, db.URL)
	default:
		dsn = filepath.Join(t.TempDir(), "test.db")
		db.URL = "sqlite:" + dsn
	}
	var err error
	db.DB, err = sql.Open(kind, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// OnEach runs a test on a new database of each kind.
func OnEach(t *testing.T, test func(*testing.T, DB)) {
	for _, kind := range Kinds {
		t.Run(kind, func(t *testing.T) { test(t, NewDB(t, kind)) })
	}
}

// In returns the database with the steps' sessions at an offset in whole hours. SQLite has no zone.
func (db DB) In(hours int) DB {
	u, err := url.Parse(db.URL)
	require.NoError(db.t, err)
	options := u.Query()
	switch db.Kind {
	case "postgres":
		options.Set("timezone", fmt.Sprintf("Etc/GMT%+d", -hours))
	case "mysql":
		options.Set("time_zone", fmt.Sprintf("'%+03d:00'", hours))
	default:
		return db
	}
	u.RawQuery = options.Encode()
	db.URL = u.String()
	return db
}

// Do runs statements that must succeed.
func (db DB) Do(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		require.NoError(db.t, err, statement)
	}
}

// Rows returns each row as its values joined by |, with NULL spelled out.
func (db DB) Rows(query string) (lines []string) {
	db.t.Helper()
	rows, err := db.Query(query)
	require.NoError(db.t, err, query)
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(db.t, err)
	for rows.Next() {
		cells, texts := make([]any, len(names)), make([]string, len(names))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		require.NoError(db.t, rows.Scan(cells...))
		for i, cell := range cells {
			if texts[i] = "NULL"; cell.(*sql.NullString).Valid {
				texts[i] = cell.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	require.NoError(db.t, rows.Err())
	return lines
}

// Tables lists the database's tables.
func (db DB) Tables() []string {
	return db.Rows(map[string]string{
		"postgres": "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1",
		"mysql":    "SHOW TABLES",
		"sqlite":   "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1",
	}[db.Kind])
}

// RequireCancelStops starts a step, cancels it once a server is running a statement like the pattern,
// and checks that the step and the statement both end.
func (db DB) RequireCancelStops(pattern string, step func(context.Context) error) {
	db.t.Helper()
	running := func() bool {
		var count int
		assert.NoError(db.t, db.QueryRow(map[string]string{
			"postgres": "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type IN ('Lock', 'Timeout') AND query LIKE $1",
			"mysql":    "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID() AND info LIKE ?",
		}[db.Kind], pattern).Scan(&count))
		return count > 0
	}
	ctx, cancel := context.WithCancel(db.t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- step(ctx) }()
	require.Eventually(db.t, running, time.Minute, 10*time.Millisecond)
	cancel()
	require.ErrorIs(db.t, <-ended, context.Canceled)
	require.Eventually(db.t, func() bool { return !running() }, time.Minute, 10*time.Millisecond)
}

// Faults returns what `rota validate` would say of an input, one fault to a line.
func Faults(handler activities.Handler, input string, templated ...string) string {
	var lines []string
	for _, fault := range handler.Check(json.RawMessage(input), templated) {
		lines = append(lines, fault.Error())
	}
	return strings.Join(lines, "\n")
}
