package core_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

func awaitVersion(s *rotatest.Server, name string, version int) {
	s.T.Helper()
	rotatest.Eventually(s.T, "the folder has been read", func() bool {
		dags := rotatest.JSON[[]protocol.DAGSummary](s.User, "dags")
		i := slices.IndexFunc(dags, func(d protocol.DAGSummary) bool { return d.Name == name })
		return version == 0 && i < 0 || i >= 0 && dags[i].Version == version
	})
}

func TestTheFolderIsKeptInForce(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	require.NoError(t, os.Mkdir(u.Path("dags"), 0o700))
	s := u.Serve("dags")
	s.Write("dags/team/job.yaml", "steps:\n  a: {run: '"+rotatest.UntilFile("go")+"'}\n  b: {needs: a, run: echo old}")
	awaitVersion(s, "job", 1)
	open := s.Rota("trigger", "job")
	s.AwaitStep(open, "a", model.Running)

	s.Write("dags/team/job.yaml", "steps:\n  c: {run: echo new}")
	awaitVersion(s, "job", 2)
	s.Write("go", "")
	require.Equal(t, 1, s.Await(open, model.Succeeded).Version)
	require.Equal(t, "old", s.Rota("logs", open, "b"))

	s.Write("dags/team/job.yaml", "steps: [")
	s.Write("dags/twin.yaml", "name: job\nsteps:\n  c: {run: echo twin}")
	rotatest.Eventually(t, "both faults are listed", func() bool {
		faults := s.Try("dags").Stderr
		return strings.Contains(faults, "job.yaml:1:") && strings.Contains(faults, "is also defined in")
	})
	require.Equal(t, "new", s.Rota("logs", s.Rota("trigger", "job", "--wait"), "c"))
	require.Contains(t, s.Fails("apply", s.Write("job.yaml", "steps: {a: {run: x}}")), "comes from the watched folder")

	require.NoError(t, os.RemoveAll(s.Path("dags/team")))
	awaitVersion(s, "job", 3)
	require.NoError(t, os.Remove(s.Path("dags/twin.yaml")))
	awaitVersion(s, "job", 0)
	require.Len(t, s.Runs("job"), 2)
	require.Contains(t, s.Fails("trigger", "job"), "there is no DAG")
}

func TestLogsAreLiveAndCancelStopsARun(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("long", "steps:\n  a: {run: 'trap \"echo tidied; exit 0\" TERM; echo begun; sleep 1000 & wait'}\n  b: {needs: a, run: 'true'}")
	running, queued := s.Rota("trigger", "long"), s.Rota("trigger", "long")
	follower := s.Background("logs", "-f", running)
	rotatest.Eventually(t, "the line is shown", func() bool { return strings.Contains(follower.Output(), "begun") })

	require.Contains(t, s.Show(queued).Reason, "waiting for an earlier run")
	s.Rota("cancel", queued)
	s.Rota("cancel", running, "--wait")
	require.Zero(t, follower.Wait())
	require.Contains(t, follower.Output(), "tidied")
	run := s.Await(running, model.Cancelled)
	require.Equal(t, "cancelled by admin", run.Reason)
	require.Equal(t, map[string]model.State{"a": model.Cancelled, "b": model.Cancelled}, run.States())
	require.Empty(t, s.Await(queued, model.Cancelled).Steps)
}

func TestTermLetsStepsFinishAndStartsNoOther(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	wait := rotatest.UntilFile("go")
	s.Apply("two", "steps:\n  a: {run: 'echo a >> done; "+wait+"'}\n  b: {needs: a, run: echo b >> done}")
	id := s.Rota("trigger", "two")
	s.AwaitLines("done", 1)
	s.Signal(syscall.SIGTERM)
	rotatest.Eventually(t, "its worker is draining", func() bool { return strings.Contains(s.Rota("workers"), "draining") })
	s.Write("go", "")
	require.Zero(t, s.Wait())
	require.Equal(t, []string{"a"}, s.Lines("done"))

	s.Start()
	s.Await(id, model.Succeeded)
	require.Equal(t, []string{"a", "b"}, s.Lines("done"))
}

func TestAStepThatOutlastsTheGraceIsLost(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--grace", "100ms")
	s.Apply("long", "steps: {a: {run: 'echo $$ >> pids; sleep 1000'}}")
	id := s.Rota("trigger", "long")
	pids := s.AwaitLines("pids", 1)
	s.Stop()
	rotatest.AwaitGone(t, pids)
	s.Start()
	require.Contains(t, s.Await(id, model.Failed).Reason, "step a was lost: its worker was shut down")
}

func TestAfterAKillNothingRunsTwiceUnasked(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "4s")
	s.Apply("crash", `
steps:
  finished: {run: echo finished >> began}
  once: {needs: finished, run: "echo once >> began; sleep 1000"}
  again: {needs: finished, retry: 2, run: 'echo again >> began; [ $ROTA_ATTEMPT = 2 ] || sleep 1000'}
  later: {needs: again, run: echo later >> began}`)
	id := s.Rota("trigger", "crash")
	s.AwaitLines("began", 3)
	require.Contains(t, s.Fails("serve", "--listen", rotatest.FreeAddress(t)), "already using the data folder")
	s.Kill()
	s.Start()

	run := s.Await(id, model.Failed)
	require.Equal(t, map[string]model.State{"finished": model.Succeeded, "once": model.Lost, "again": model.Succeeded, "later": model.Succeeded}, run.States())
	require.ElementsMatch(t, []string{"finished", "once", "again", "again", "later"}, s.Lines("began"))
}

func TestNoDoorIsOpen(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	for _, path := range []string{"/api/v1/runs", "/api/v1/openapi.json", "/temporal/api/v1/namespaces/rota/workflows"} {
		for _, token := range []string{"", "Bearer wrong"} {
			status, _ := s.Request("GET", path, "", "Authorization", token)
			require.Equal(t, 401, status, path)
		}
		status, _ := s.Request("GET", path, "", "Authorization", "Bearer "+s.AdminToken())
		require.Equal(t, 200, status, path)
	}
	status, _ := s.Request("GET", "/healthz", "")
	require.Equal(t, 200, status)
	for name, mode := range map[string]os.FileMode{"data": 0o700, "data/admin.token": 0o600, "data/secrets.key": 0o600} {
		info, err := os.Stat(s.Path(name))
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm(), name)
	}

	other := rotatest.Serve(t)
	require.Contains(t, s.Fails("dags", "--server", other.URL), "needs a token")
	require.Contains(t, rotatest.NewUser(t).Fails("serve", "--listen", "0.0.0.0:0"), "--insecure")
}

func TestShellsCompleteNames(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("nightly", "steps: {a: {run: 'true'}}")
	require.Contains(t, s.Rota("__complete", "trigger", ""), "nightly\n")
	require.Contains(t, s.Rota("completion", "bash"), "__start_rota")
	require.NotEmpty(t, rotatest.JSON[map[string]string](s.User, "version")["version"])
}

func TestNamesMayBeInAnyScript(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Worker("财务", "甲")
	s.Apply("订单", "steps:\n  对账: {group: 财务, shards: 2, run: echo $ROTA_DAG $ROTA_WORKER}\n  审批: {needs: 对账, approve: 好吗}\n  等待: {needs: 审批, run: sleep 1000}")
	id := s.Rota("trigger", "订单")
	s.AwaitStep(id, "审批", model.Waiting)
	s.Rota("approve", id, "审批")
	s.AwaitStep(id, "等待", model.Running)
	s.Rota("cancel", id, "--wait")
	require.Equal(t, "订单 甲", s.Rota("logs", id, "对账", "--part", "1"))
}
