package data_test

import (
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	_ "github.com/lib/pq" // The "postgres" driver.
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

const clusterKey = "ROTA_SECRETS_KEY=the key of a recorded cluster"

// leftOpen is what a release showed just before its data was saved. record_open_runs_test.go has the DAGs, and saves both.
type leftOpen struct {
	Runs   []rotatest.Run
	LogIDs map[string]int64 // Of the executor's jobs, by handler.
}

func openRunsDir() string {
	return filepath.Join(rotatest.Root(), "e2e", "data", "testdata", "open-runs")
}

func forEachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	releases, err := os.ReadDir(openRunsDir())
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { test(t, filepath.Join(openRunsDir(), release.Name())) })
	}
}

func unpack(t *testing.T, dir, name string) []byte {
	file, err := os.Open(filepath.Join(dir, name))
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	r, err := gzip.NewReader(file)
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return data
}

func TestTheOpenRunsOfAServerCarryOnAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, dir string) {
		u := rotatest.NewUser(t)
		u.Rota("restore", filepath.Join(dir, "server.tar.gz"))
		require.NoError(t, os.Remove(u.Path("data/restored"))) // So that it starts as after an upgrade, with nothing held.
		up := beforeUpgrade(u, unpack(t, dir, "server.json.gz"), serverExecutor)
		up.Server = u.Serve("--retention", "0")
		up.carryOn()
	})
}

func TestTheOpenRunsOfAClusterCarryOnAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, dir string) {
		u := rotatest.NewUser(t).With(clusterKey)
		postgres, temporal, _ := restoreCluster(t, u, dir)
		up := beforeUpgrade(u, unpack(t, dir, "cluster.json.gz"), clusterExecutor)
		up.Server = u.StartClusterOn(postgres, temporal, 2, "--retention", "0").Servers[0]
		up.carryOn()
	})
}

func TestAClusterIsNotUpgradedWhileAnOlderServerRuns(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t).With(clusterKey)
	postgres, temporal, db := restoreCluster(t, u, filepath.Join(openRunsDir(), "0.1"))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { // All that a newer server sees of an older one.
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			_, _ = db.Exec(`UPDATE public.leases SET expires_at = expires_at + 1`)
		}
	}()
	flags := (&rotatest.Cluster{Postgres: postgres, Temporal: temporal}).Flags()
	refused := u.Background(append([]string{"serve", "--listen", rotatest.FreeAddress(t)}, flags...)...)
	require.NotZero(t, refused.Wait())
	require.Contains(t, refused.Output(), "stop all the older servers")
}

func restoreCluster(t *testing.T, u *rotatest.User, dir string) (postgres, temporal *rotatest.Service, db *sql.DB) {
	postgres = rotatest.StartPostgres(t)
	db, err := sql.Open("postgres", postgres.Address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.Exec(string(unpack(t, dir, "cluster.sql.gz")))
	require.NoError(t, err)
	return postgres, rotatest.StartTemporalOn(t, u.Write("temporal.db", string(unpack(t, dir, "cluster-temporal.db.gz")))), db
}

// An upgrade is checked only by what users see, so that the checks hold however runs are carried out.
type upgrade struct {
	*rotatest.Server
	left     leftOpen
	executor *executor
	began    time.Time
}

func beforeUpgrade(u *rotatest.User, left []byte, executorAddress string) *upgrade {
	up := &upgrade{executor: listenAsExecutor(u.T, executorAddress), began: time.Now()}
	require.NoError(u.T, json.Unmarshal(left, &up.left))
	u.Write("upgraded", "")
	return up
}

func (up *upgrade) carryOn() {
	callBack(up.Server, up.left.LogIDs["early"], "one")
	up.executor.register(up.Server)
	up.WorkerCommand("rebuilt", "a")()
	up.WorkerCommand("gone", "c")()

	up.checkTimers()
	up.checkExecutor()
	up.checkLostAttempts()
	up.checkFanOut()
	up.checkCancel()
	// By now, what goes on unasked has had the time to.
	up.checkStillWaiting()
	up.checkApprovalsAndQueue()
	up.checkCallAndWaits()
	up.checkHoldAndRepair()
	up.checkThePastIsUnchanged()

	require.ElementsMatch(up.T, []string{
		"due-retry a 2", "last-retry a 2",
		"executor after 1",
		"own-worker again 2", "rebuilt-worker again 2", "gone-worker again 2", "pooled a 1", "sent a 1",
		"fan-out each3 2", "fan-out each4 2", "fan-out each5 1", "fan-out each6 1", "fan-out after 1", "child a 1",
		"clean-up a 1",
		"approval after 1", "approval first 1", "approval after 1", "approval first 1", "approval after 1",
		"called after 1", "caller after 1", "waits after 1",
		"held after 1", "repaired after 1", "failed after 2",
	}, up.Lines("trace"), "the attempts that began after the upgrade, as DAG, step and number")
}

// only waits for a DAG to have a run, and returns the ID of its only one.
func (up *upgrade) only(dag string) string {
	up.T.Helper()
	var runs []model.Run
	rotatest.Eventually(up.T, dag+" has a run", func() bool { runs = up.Runs(dag); return len(runs) > 0 })
	require.Len(up.T, runs, 1, dag)
	return runs[0].ID
}

func (up *upgrade) ends(dag string, want model.State) rotatest.Run {
	up.T.Helper()
	return up.Await(up.only(dag), want)
}

func statesOf(attempts []model.Attempt) (states []model.State) {
	for _, a := range attempts {
		states = append(states, a.State)
	}
	return states
}

// Each of these ran out while no server was up.
func (up *upgrade) checkTimers() {
	require.Equal(up.T, []model.State{model.Failed, model.Succeeded}, statesOf(up.ends("due-retry", model.Succeeded).Step("a").Attempts))
	require.Equal(up.T, []model.State{model.Failed, model.Failed}, statesOf(up.ends("last-retry", model.Failed).Step("a").Attempts))
	require.Equal(up.T, model.TimedOut, up.ends("expired", model.TimedOut).Step("ask").State)
	up.ends("overdue", model.TimedOut)
	up.AwaitStep(up.only("waits"), "time", model.Succeeded)
}

// One callback came as soon as the server answered. The other comes once it has taken the job up.
func (up *upgrade) checkExecutor() {
	id, late := up.only("executor"), up.left.LogIDs["late"]
	up.AwaitStep(id, "early", model.Succeeded)
	rotatest.Eventually(up.T, "the server reads the job's log", func() bool { return slices.Contains(up.executor.calls("/log"), job{LogID: late}) })
	require.Equal(up.T, model.Running, up.Show(id).Step("late").State)
	callBack(up.Server, late, "two")
	up.Await(id, model.Succeeded)
	require.Equal(up.T, "one two", up.Rota("logs", id, "after"))
	require.Empty(up.T, up.executor.calls("/run"))
	require.Empty(up.T, up.executor.calls("/kill"))
}

func (up *upgrade) checkLostAttempts() {
	const lostAfter = 25 * time.Second // An older worker that still lives may take this long to stop its steps.
	for dag, notBefore := range map[string]time.Duration{"own-worker": 0, "rebuilt-worker": lostAfter, "gone-worker": lostAfter} {
		run := up.ends(dag, model.Failed)
		again, once := run.Step("again").Attempts, run.Step("once").Attempts
		require.Equal(up.T, []model.State{model.Lost, model.Succeeded}, statesOf(again), dag)
		require.Equal(up.T, []model.State{model.Lost}, statesOf(once), dag)
		require.GreaterOrEqual(up.T, again[0].EndedAt.Sub(up.began), notBefore, dag)
		key := up.Rota("logs", run.ID, "again", "--attempt", "1")
		require.NotEmpty(up.T, key, dag)
		require.Equal(up.T, key, up.Rota("logs", run.ID, "again", "--attempt", "2"), "the idempotency key in %s", dag)
	}
	up.ends("sent", model.Succeeded)
	holder := up.Show(up.only("own-worker")).Step("again").Attempts[0]
	require.False(up.T, up.ends("pooled", model.Succeeded).Step("a").Attempts[0].StartedAt.Before(holder.EndedAt.Time), "the pool has one slot")
}

func (up *upgrade) checkFanOut() {
	id := up.ends("fan-out", model.Succeeded).ID
	require.Equal(up.T, "21", up.Rota("logs", id, "after"))
	require.Equal(up.T, id, up.ends("child", model.Succeeded).Parent)
}

func (up *upgrade) checkCancel() {
	caller, called := up.ends("cancelled", model.Cancelled), up.ends("stuck", model.Cancelled)
	require.False(up.T, caller.EndedAt.Before(called.EndedAt.Time), "a caller waits for the called run to stop")
	require.Equal(up.T, caller.ID, up.ends("clean-up", model.Succeeded).Parent)
}

func (up *upgrade) checkStillWaiting() {
	for _, before := range up.left.Runs {
		if before.DAG == "late-retry" || before.DAG == "late-wait" {
			step := up.Show(before.ID).Step("a")
			require.Equal(up.T, model.Waiting, step.State, before.DAG)
			require.Equal(up.T, before.Step("a").Reason, step.Reason, "it says until when")
			up.Rota("cancel", before.ID)
			up.Await(before.ID, model.Cancelled)
		}
	}
	require.Equal(up.T, map[string]model.State{
		"first": model.Succeeded, "time": model.Succeeded, "after": model.Queued,
		"event": model.Waiting, "keyed": model.Waiting, "dag": model.Waiting, "file": model.Waiting,
	}, up.Show(up.only("waits")).States())
}

func (up *upgrade) checkApprovalsAndQueue() {
	runs := up.Runs("approval")
	require.Len(up.T, runs, 3)
	slices.Reverse(runs)
	for i, n := range []string{"7", "8", "9"} {
		up.AwaitStep(runs[i].ID, "ask", model.Waiting)
		for _, later := range runs[i+1:] {
			require.Equal(up.T, model.Queued, up.Show(later.ID).State)
		}
		up.Rota("approve", runs[i].ID, "ask")
		up.Await(runs[i].ID, model.Succeeded)
		require.Equal(up.T, n+" *** 16", up.Rota("logs", runs[i].ID, "after"), "an output, the secret and its length")
	}
}

func (up *upgrade) checkCallAndWaits() {
	up.Rota("approve", up.only("called"), "ask")
	caller := up.ends("caller", model.Succeeded)
	require.Equal(up.T, up.only("called"), caller.Step("call").Called)
	require.Equal(up.T, "7", up.Rota("logs", caller.ID, "after"))

	up.Rota("event", "paid", "--payload", `{"n": 5}`)
	up.Rota("event", "shipped", "--key", "k1")
	longAgo := time.Now().Add(-time.Hour) // So that it counts as having stopped changing.
	require.NoError(up.T, os.Chtimes(up.Write("in/a.csv", "a"), longAgo, longAgo))
	require.Equal(up.T, "5 k1 7 in/a.csv", up.Rota("logs", up.ends("waits", model.Succeeded).ID, "after"))
}

func (up *upgrade) checkHoldAndRepair() {
	require.NotContains(up.T, up.Read("trace"), "held")
	up.Rota("release", up.only("held"))
	up.ends("held", model.Succeeded)
	up.Rota("approve", up.only("repaired"), "ask")
	require.Equal(up.T, 2, up.ends("repaired", model.Succeeded).Generation)
	up.Rota("retry", up.only("failed"))
	up.ends("failed", model.Succeeded)
}

// An attempt that had ended is as it was, and one that had begun keeps its number and its start.
func (up *upgrade) checkThePastIsUnchanged() {
	require.NotEmpty(up.T, up.left.Runs)
	for _, before := range up.left.Runs {
		now := up.Show(before.ID)
		if before.State == model.Running {
			require.Equal(up.T, before.StartedAt, now.StartedAt, before.ID)
		}
		for _, step := range before.Steps {
			was, is := attemptsOf(before, step.Name), attemptsOf(now, step.Name)
			for _, a := range was {
				kept := func(b model.Attempt) bool {
					return b.Part == a.Part && b.Number == a.Number && b.StartedAt.Equal(a.StartedAt.Time) &&
						(!a.State.Ended() || b.State == a.State && b.Reason == a.Reason && b.EndedAt.Equal(a.EndedAt.Time))
				}
				require.True(up.T, a.StartedAt.IsZero() || slices.ContainsFunc(is, kept), "%s of %s had %+v\nand has %+v", step.Name, before.DAG, a, is)
			}
		}
	}
}

func attemptsOf(run rotatest.Run, step string) []model.Attempt {
	attempts := slices.Clone(run.Step(step).Attempts)
	for _, part := range run.Step(step).Parts {
		attempts = append(attempts, part.Attempts...)
	}
	return attempts
}
