// Package cluster_test drives several servers on a real PostgreSQL and an external Temporal.
package cluster_test

import (
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store/testdb"
)

func awaitHealth(s *rotatest.Server, want string) {
	s.T.Helper()
	rotatest.Eventually(s.T, "/healthz says "+want, func() bool {
		status, text := s.Request("GET", "/healthz", "")
		return strings.Contains(text, want) && (status == 200) == (want == "ok")
	})
}

func TestAnyServerWillDoAndOutagesAreOutlived(t *testing.T) {
	t.Parallel()
	c := rotatest.NewUser(t).StartCluster(2)
	first, second := c.Servers[0], c.Servers[1]
	rotatest.AwaitWorker(c.WorkerCommand("etl", "a")())
	first.Typing("hunter22").Rota("secret", "set", "KEY")
	first.Apply("long", `
steps:
  work: {group: etl, env: {K: "${{ secrets.KEY }}"}, run: 'echo "key $K ${#K}"; echo x >> began; `+rotatest.UntilFile("go")+`; echo done'}
  ask: {needs: work, approve: ok}
  last: {needs: ask, shards: broadcast, run: "true"}`)
	id := first.Rota("trigger", "long")
	follower := second.Background("logs", "-f", id)
	rotatest.Eventually(t, "the log is live on the other server", func() bool { return strings.Contains(follower.Output(), "key *** 8") })
	status, text := first.Request("GET", "/temporal/api/v1/namespaces/rota/workflows/"+url.PathEscape(id+"/1"), "", "Authorization", "Bearer "+first.AdminToken())
	require.Equal(t, 200, status, text)

	first.Kill()
	c.Write("go", "")
	c.AwaitStep(id, "ask", model.Waiting)
	first.Start()

	c.Postgres.Signal(syscall.SIGQUIT)
	awaitHealth(first, "the database does not answer")
	require.Contains(t, c.Fails("approve", id, "ask"), "database")
	c.Postgres.Start()
	awaitHealth(first, "ok")
	awaitHealth(second, "ok")

	c.Temporal.Kill()
	awaitHealth(second, "Temporal does not answer")
	c.Rota("approve", id, "ask")
	c.Apply("quick", "steps: {a: {run: 'true'}}")
	accepted := c.Rota("trigger", "quick")
	c.Temporal.Start()
	c.Await(accepted, model.Succeeded)
	require.Equal(t, "2 of 2", c.Await(id, model.Succeeded).Step("last").Progress)
	require.Len(t, c.Lines("began"), 1)
	require.Zero(t, follower.Wait())
}

func TestWhatWouldSplitTheClusterIsRefused(t *testing.T) {
	t.Parallel()
	c := rotatest.NewUser(t).StartCluster(1)
	refused := func(u *rotatest.User, want string, args ...string) {
		t.Helper()
		require.Contains(t, u.Fails(append([]string{"serve", "--listen", rotatest.FreeAddress(t), "--data", t.TempDir()}, args...)...), want)
	}
	refused(c.User, "--database needs --temporal", "--database", c.Postgres.Address)
	refused(c.User, "--temporal needs --database", "--temporal", c.Temporal.Address)
	refused(c.With("ROTA_SECRETS_KEY="+strings.Repeat("x", 32)), "is not the database's", c.Flags()...)
	refused(c.With("ROTA_SECRETS_KEY="), "this server has none", c.Flags()...)
	refused(c.User, "in another Temporal or namespace", append(c.Flags(), "--temporal-namespace", "other")...)
	refused(c.User, "used by a Rota with another database", append(c.Flags(), "--database", testdb.Postgres(t))...)
	c.Servers[0].Stop()
	refused(c.User, "would fire that cluster's schedules again", "--data", c.Path("data"))
}

func TestASingleMachineMovesToPostgreSQL(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Typing("hunter22").Rota("secret", "set", "KEY")
	s.Typing("a long password").Rota("user", "create", "ann", "--role", "viewer")
	s.Apply("job", "steps:\n  a: {env: {K: '${{ secrets.KEY }}'}, run: 'echo ${#K} | tee -a ran'}\n  gate: {needs: a, wait: {file: go, stable_for: 0s}}")
	id := s.Rota("trigger", "job")
	s.AwaitStep(id, "gate", model.Waiting)
	database := testdb.Postgres(t)
	require.Contains(t, s.Fails("migrate", "--database", database), "already using the data folder")
	s.Stop()

	flags := []string{"--database", database, "--temporal", rotatest.StartTemporal(t).Address}
	require.Contains(t, s.Fails(append([]string{"serve"}, flags...)...), "rota migrate")
	require.Contains(t, s.Fails("migrate", "--database", database), id)
	s.Rota("migrate", "--database", database, "--fail-running")
	require.Contains(t, s.Fails("migrate", "--database", database, "--fail-running"), "has already used")
	require.Contains(t, s.Fails("migrate", "--database", testdb.Postgres(t), "--fail-running"), "has been moved to")
	moved := s.Serve(flags...)
	defer moved.Stop()
	require.Equal(t, "8", moved.Rota("logs", id, "a"))
	require.Contains(t, moved.Rota("user", "list"), "ann")
	moved.Await(id, model.Failed)
	moved.Write("go", "")
	moved.Rota("retry", id, "--wait")
	moved.Rota("trigger", "job", "--wait")
	require.Equal(t, []string{"8", "8"}, moved.Lines("ran"))
}

func TestADAGIsDeletedOnlyWhenEveryServersFolderLacksIt(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	for _, name := range []string{"new/a.yaml", "new/b.yaml", "old/a.yaml"} {
		u.Write(name, "steps: {a: {run: 'true'}}")
	}
	c := u.StartCluster(1, "new")
	stale := c.With("ROTA_DATA="+u.Path("stale"), "ROTA_SERVER=", "ROTA_TOKEN=").Serve(append(c.Flags(), "old")...)
	require.Contains(t, stale.Try("dags").Stderr, "nothing is deleted until they agree")
	c.Rota("trigger", "b", "--wait")
	require.NoError(t, os.Remove(u.Path("new/b.yaml")))
	rotatest.Eventually(t, "b is deleted", func() bool { return c.Try("trigger", "b").Code != 0 })
	c.Rota("trigger", "a", "--wait")
}
