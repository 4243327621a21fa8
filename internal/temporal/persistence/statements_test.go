package persistence

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	temporalsql "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"modernc.org/sqlite"
)

func TestOnlyAppendedEventsGoWithoutASync(t *testing.T) {
	source := "file:" + filepath.Join(t.TempDir(), MainFile) + "?_pragma=journal_mode=wal&_pragma=synchronous=" + syncCommits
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

func TestRewrittenQueriesFindTheSameRows(t *testing.T) {
	ctx, files := t.Context(), Folder{Dir: t.TempDir(), Ephemeral: true}
	require.NoError(t, files.Prepare())
	db, err := temporalsql.NewSQLDB(sqlplugin.DbKindMain, files.Config(MainFile), resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	require.NoError(t, err)
	const side = 4
	branch := primitives.NewUUID()
	for i := range int64(side * side) {
		major, minor := i/side, i%side
		_, err = db.InsertIntoHistoryNode(ctx, &sqlplugin.HistoryNodeRow{TreeID: branch, BranchID: branch, NodeID: major, TxnID: minor, Data: branch})
		require.NoError(t, err)
		_, err = db.InsertIntoTimerTasks(ctx, []sqlplugin.TimerTasksRow{{VisibilityTimestamp: time.Unix(major, 0), TaskID: minor, Data: branch}})
		require.NoError(t, err)
	}
	fromEveryRow := func() (nodes []sqlplugin.HistoryNodeRow, timers []sqlplugin.TimerTasksRow) {
		for i := range int64(side * side) {
			major, minor := i/side, i%side
			moreNodes, err := db.RangeSelectFromHistoryNode(ctx, sqlplugin.HistoryNodeSelectFilter{
				TreeID: branch, BranchID: branch, MinNodeID: major, MinTxnID: minor, MaxNodeID: side - 1, PageSize: 100,
			})
			require.NoError(t, err)
			moreTimers, err := db.RangeSelectFromTimerTasks(ctx, sqlplugin.TimerTasksRangeFilter{
				InclusiveMinVisibilityTimestamp: time.Unix(major, 0), InclusiveMinTaskID: minor, ExclusiveMaxVisibilityTimestamp: time.Unix(side-1, 0), PageSize: 100,
			})
			require.NoError(t, err)
			nodes, timers = append(nodes, moreNodes...), append(timers, moreTimers...)
		}
		return nodes, timers
	}

	wantNodes, wantTimers := fromEveryRow()
	require.NotEmpty(t, wantNodes)
	require.NotEmpty(t, wantTimers)
	require.NoError(t, KeepStatements(files.Config(MainFile)))
	nodes, timers := fromEveryRow()
	require.Equal(t, wantNodes, nodes)
	require.Equal(t, wantTimers, timers)
}
