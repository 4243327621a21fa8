package engine

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"
)

func TestOnlyAppendedEventsGoWithoutASync(t *testing.T) {
	source := "file:" + filepath.Join(t.TempDir(), mainFile) + "?_pragma=journal_mode=wal&_pragma=synchronous=" + syncCommits
	db := sql.OpenDB(keepingConnector{&sqlite.Driver{}, source, syncCommits})
	defer db.Close()
	db.SetMaxOpenConns(1)
	exec := func(on sqlx.Execer, query string) {
		_, err := on.Exec(query)
		require.NoError(t, err)
	}
	// Each write records the level at which it was made.
	const level = "SELECT synchronous FROM pragma_synchronous"
	const appendOne, update = appendEvents + level, "INSERT INTO history_node " + level
	exec(db, "CREATE TABLE history_node (level TEXT NOT NULL)")

	exec(db, appendOne)
	exec(db, update)
	_, err := db.Exec(appendEvents + "VALUES (NULL)")
	require.ErrorContains(t, err, "NOT NULL")
	exec(db, update)
	tx, err := db.Begin()
	require.NoError(t, err)
	exec(tx, appendOne)
	require.NoError(t, tx.Commit())
	exec(db, update)

	var levels string
	require.NoError(t, db.QueryRow("SELECT group_concat(level, '') FROM history_node").Scan(&levels))
	require.Equal(t, syncCheckpoints+syncCommits+syncCommits+syncCommits+syncCommits, levels)
}
