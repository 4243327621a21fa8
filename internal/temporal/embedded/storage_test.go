package embedded

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	ws "go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	temporalsql "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/resolver"
)

func awaitCount(t *testing.T, e *Engine, query string, want int64) {
	t.Helper()
	require.Eventually(t, func() bool {
		resp, err := e.Client().CountWorkflow(t.Context(), &ws.CountWorkflowExecutionsRequest{Query: query})
		return err == nil && resp.Count == want
	}, patience, tick)
}

func TestDataSurvivesARestart(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my data?mode=ro#100%25 数据")
	e := startEngine(t, Config{Dir: dir})
	w := startWorker(t, e)
	requireResult(t, execute(t, e, "closed", stepWorkflow, workflowQueue, "before"), "before")
	w.Stop()
	execute(t, e, "open", stepWorkflow, workflowQueue, "after")
	e.Stop()

	// Temporal never closes a file, so only a copy is read afresh from disk.
	moved := dir + " moved"
	require.NoError(t, os.CopyFS(moved, os.DirFS(dir)))
	e = startEngine(t, Config{Dir: moved, Keywords: []string{"AddedLater"}})
	startWorker(t, e)
	requireResult(t, e.Client().GetWorkflow(t.Context(), "closed", ""), "before")
	requireResult(t, e.Client().GetWorkflow(t.Context(), "open", ""), "after")
	awaitCount(t, e, `RotaDag = "orders"`, 2)
	awaitCount(t, e, `AddedLater = "orders"`, 0)

	ns, err := e.Client().WorkflowService().DescribeNamespace(t.Context(), &ws.DescribeNamespaceRequest{Namespace: Namespace})
	require.NoError(t, err)
	require.Equal(t, retention, ns.Config.WorkflowExecutionRetentionTtl.AsDuration())
}

func TestSetUpResumesAfterACrash(t *testing.T) {
	files := storage{dir: t.TempDir()}
	require.NoError(t, files.prepare())
	path := filepath.Join(files.dir, visibilityFile)
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.WriteFile(path+".new", []byte("half a database"), 0o600))

	require.NoError(t, files.prepare())
	require.FileExists(t, path)
	require.NoFileExists(t, path+".new")
	require.NoError(t, files.prepare())
}

func change(t *testing.T, path, statements string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec(statements)
	require.NoError(t, errors.Join(err, db.Close()))
}

func TestNewerAndForeignFilesAreRefused(t *testing.T) {
	for _, file := range Files {
		for statement, want := range map[string]string{
			"UPDATE rota_schema SET server = '1.100'": " was written by a newer Rota, with Temporal 1.100",
			"DROP TABLE rota_schema":                  " is damaged or was not written by Rota",
		} {
			files := storage{dir: t.TempDir()}
			require.NoError(t, files.prepare())
			change(t, filepath.Join(files.dir, file), statement)
			_, err := Start(testContext(t), Config{Dir: files.dir})
			require.ErrorContains(t, err, file+want)
		}
	}
}

func TestOlderFilesAreUpgradedWithTheirWorkflows(t *testing.T) {
	dir := t.TempDir()
	e := startEngine(t, Config{Dir: dir})
	execute(t, e, "open", stepWorkflow, workflowQueue, "after")
	awaitCount(t, e, `RotaDag = "orders"`, 1)
	e.Stop()
	old := t.TempDir()
	require.NoError(t, os.CopyFS(old, os.DirFS(dir)))
	change(t, filepath.Join(old, mainFile), "DROP TABLE current_chasm_executions; UPDATE rota_schema SET version = '0.10', server = '1.9'")
	change(t, filepath.Join(old, visibilityFile), "ALTER TABLE executions_visibility DROP COLUMN root_run_id; UPDATE rota_schema SET version = 'older'")
	outdated, err := Outdated(old)
	require.NoError(t, err)
	require.True(t, outdated)

	e = startEngine(t, Config{Dir: old})
	awaitCount(t, e, `RotaDag = "orders"`, 1)
	startWorker(t, e)
	requireResult(t, e.Client().GetWorkflow(t.Context(), "open", ""), "after")
	awaitCount(t, e, `ExecutionStatus = "Completed"`, 1)
	change(t, filepath.Join(old, mainFile), "SELECT * FROM current_chasm_executions")
	outdated, err = Outdated(old)
	require.NoError(t, err)
	require.False(t, outdated)
}

func TestAFullDiskIsLogged(t *testing.T) {
	files, logs := storage{dir: t.TempDir()}, new(logBuffer)
	e := startEngine(t, Config{Dir: files.dir, Logger: logs.logger()})
	// The same settings give the server's own connection, whose file may now not grow.
	db, err := temporalsql.NewSQLAdminDB(sqlplugin.DbKindMain, files.connection(mainFile),
		resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	require.NoError(t, err)
	require.NoError(t, db.Exec("PRAGMA max_page_count = 1"))

	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() {
		_, err := e.Client().ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: workflowQueue},
			stepWorkflow, workflowQueue, strings.Repeat("x", 100_000))
		failed <- err
	}()
	require.Eventually(t, func() bool { return strings.Contains(logs.String(), "disk is full") }, patience, tick)
	cancel()
	require.Error(t, receive(t, failed))
}
