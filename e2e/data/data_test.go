// Package data_test drives the real binary through backups, upgrades, retention and a full disk.
package data_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // The "sqlite" driver.

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

func TestARestoredServerRepeatsNothingUnasked(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "3s")
	s.Typing("hunter22").Rota("secret", "set", "KEY")
	s.Apply("tick", "schedule: {every: 1s, misfire: all}\nsteps: {a: {run: echo $ROTA_SCHEDULED_AT >> ticks}}")
	s.Apply("idle", "paused: true\nschedule: {every: 1s}\nsteps: {a: {run: 'true'}}")
	s.Apply("later", "paused: true\nschedule: {every: 1s}\nsteps: {a: {run: 'true'}}")
	s.Rota("resume", "later", "--at", "2099-01-01T00:00:00Z")
	s.Apply("pay", "steps:\n  gate: {wait: {file: go, stable_for: 0s}}\n  pay: {needs: gate, env: {K: '${{ secrets.KEY }}'}, run: 'echo ${#K} >> paid'}")
	id := s.Rota("trigger", "pay")
	s.AwaitStep(id, "gate", model.Waiting)
	s.AwaitLines("ticks", 1)
	s.Rota("backup", "copy.tar.gz")
	require.Contains(t, s.Fails("backup", "copy.tar.gz"), "exists")
	info, err := os.Stat(s.Path("copy.tar.gz"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	s.Write("go", "")
	s.Await(id, model.Succeeded)
	s.AwaitLines("ticks", len(s.Lines("ticks"))+2)
	require.Contains(t, s.Fails("restore", "copy.tar.gz", "--force"), "already using the data folder")
	s.Stop()
	require.Contains(t, s.Fails("restore", "copy.tar.gz"), "already holds a server's data")
	whole := s.Read("copy.tar.gz")
	require.Contains(t, s.Fails("restore", s.Write("cut.tar.gz", whole[:len(whole)-4]), "--force"), "not a whole backup")
	s.Rota("restore", "copy.tar.gz", "--force")
	aside, _ := filepath.Glob(s.Path("data/before-restore-*/rota.db"))
	require.Len(t, aside, 1)

	s.Start()
	require.Equal(t, "the run is held by (restore)", s.AwaitStep(id, "pay", model.Waiting).Reason)
	require.Equal(t, []string{"8"}, s.Lines("paid"))
	for _, run := range s.Runs("tick") {
		s.Try("cancel", run.ID) // Most have ended.
	}
	require.Equal(t, "later resumed\npay resumed\ntick resumed", s.Rota("resume", "--restored"))
	require.Contains(t, s.Rota("dags"), "2099")
	require.Empty(t, s.Runs("later"))
	ticks := s.AwaitLines("ticks", len(s.Lines("ticks"))+2)
	for _, slot := range ticks {
		require.Equal(t, 1, strings.Count(s.Read("ticks"), slot), slot)
	}
	s.Rota("release", id)
	s.Await(id, model.Succeeded)
	require.Equal(t, []string{"8", "8"}, s.Lines("paid"))
}

func change(t *testing.T, path, statement string) {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec(statement)
	require.NoError(t, errors.Join(err, db.Close()))
}

func TestAnUpgradeMakesASafetyCopyAndNewerDataIsRefused(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("ask", "steps: {ask: {approve: ok}}")
	id := s.Rota("trigger", "ask")
	s.AwaitStep(id, "ask", model.Waiting)
	s.Stop()
	change(t, s.Path("data/temporal/temporal.db"), "DROP TABLE current_chasm_executions; UPDATE rota_schema SET version = '0.10', server = '1.30'")
	s.Start()
	copies, _ := filepath.Glob(s.Path("data/before-upgrade-*.tar.gz"))
	require.Len(t, copies, 1)
	s.Rota("restore", copies[0], "--data", "elsewhere")
	s.Rota("approve", id, "ask")
	s.Await(id, model.Succeeded)
	s.Stop()

	change(t, s.Path("data/rota.db"), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)")
	require.Contains(t, s.Fails("serve", "--listen", rotatest.FreeAddress(t)), "written by a newer Rota")
}

func TestAWrongKeyIsRefused(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Stop()
	serve := []string{"serve", "--listen", rotatest.FreeAddress(t)}
	require.Contains(t, s.With("ROTA_SECRETS_KEY="+strings.Repeat("x", 32)).Fails(serve...), "is not the database's")
	key := s.Read("data/secrets.key")
	require.NoError(t, os.Remove(s.Path("data/secrets.key")))
	require.Contains(t, s.Fails(serve...), "this server has none")
	require.Contains(t, s.With("ROTA_SECRETS_KEY="+strings.Repeat("x", 32)).Fails("backup", "b.tar.gz"), "of no use without")
	s.With("ROTA_SECRETS_KEY="+key+"\n").Rota("backup", "b.tar.gz")
}

func TestAFirstStartThatWasCutShortIsNoUpgrade(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("data/rota.db", "")
	u.Serve().Rota("dags")
}

func TestRunsWhoseWorkflowIsGoneAreSettledAndCanBeRetried(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("job", "steps:\n  a: {run: echo a >> ran}\n  gate: {needs: a, wait: {file: go, stable_for: 0s}}")
	id := s.Rota("trigger", "job")
	s.AwaitStep(id, "gate", model.Waiting)
	s.Stop()
	require.NoError(t, os.RemoveAll(s.Path("data/temporal")))
	s.Start()
	require.Equal(t, "its workflow is gone from Temporal", s.Await(id, model.Failed).Reason)
	s.Write("go", "")
	s.Rota("retry", id, "--wait")
	require.Equal(t, []string{"a"}, s.Lines("ran"))
}

func TestRetentionNeverLetsASlotRunAgain(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--retention", "1s")
	require.Contains(t, s.Output(), "kept for 1s")
	s.Apply("daily", "steps: {a: {run: echo $ROTA_DATE >> ran}}")
	backfill := []string{"backfill", "daily", "--from", "2026-01-01", "--to", "2026-01-03"}
	s.Rota(backfill...)
	s.AwaitLines("ran", 3)
	rotatest.Eventually(t, "only the last success is left", func() bool { return len(s.Runs("daily")) == 1 })
	plan := rotatest.JSON[protocol.BackfillStarted](s.User, backfill...)
	require.Zero(t, plan.Runs())
	require.Contains(t, plan.Slots[0].PassedOver, "retention")

	s.Apply("after", "steps: {a: {wait: {dag: daily}, timeout: 30s}}")
	s.Rota("trigger", "after", "--date", "2026-01-01", "--wait")
	require.Contains(t, s.Fails("validate", s.Write("zero.yaml", "retention: 0\nsteps: {a: {run: x}}")), "more than zero")
}
