// Package deploy_test tests how definitions reach a server and leave it.
package deploy_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

const noSteps = "\nsteps: {a: {run: 'true'}}"

// watching starts a server on the folder dags, which holds the files.
func watching(t *testing.T, files map[string]string) *rotatest.Server {
	u := rotatest.NewUser(t)
	for name, text := range files {
		u.Write("dags/"+name, text)
	}
	return u.Serve("dags")
}

func listed(u *rotatest.User, kind string) map[string]model.Listing {
	listings := map[string]model.Listing{}
	for _, listing := range rotatest.JSON[[]model.Listing](u, "list", kind) {
		listings[listing.Name] = listing
	}
	return listings
}

func awaitDAGs(u *rotatest.User, names ...string) (dags map[string]model.Listing) {
	u.T.Helper()
	rotatest.Eventually(u.T, fmt.Sprint("the DAGs are ", names), func() bool {
		dags = listed(u, "dags")
		return len(dags) == len(names) && !slices.ContainsFunc(names, func(name string) bool { return dags[name].Name == "" })
	})
	return dags
}

func awaitProblem(s *rotatest.Server, text string) {
	s.T.Helper()
	rotatest.Eventually(s.T, "rota dags says "+text, func() bool { return strings.Contains(s.Try("dags").Stderr, text) })
}

func move(u *rotatest.User, from, to string) {
	u.T.Helper()
	require.NoError(u.T, os.Rename(u.Path(from), u.Path(to)))
}

// letSlotsPass waits until a DAG that fires each second has had so many slots.
func letSlotsPass(t *testing.T, n int) {
	until := time.Now().Add(time.Duration(n) * time.Second)
	rotatest.Eventually(t, "the slots have passed", func() bool { return time.Now().After(until) })
}

// accountedFor waits for a slot from now on, and expects each second up to it to have one run or record.
func accountedFor(u *rotatest.User, name string) (runs []model.Run) {
	u.T.Helper()
	now := time.Now()
	rotatest.Eventually(u.T, "it fires again", func() bool {
		runs = u.Runs(name)
		return len(runs) > 0 && runs[0].ScheduledAt.After(now)
	})
	slices.SortFunc(runs, func(a, b model.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt.Time) })
	next := runs[0].ScheduledAt.Time
	for _, run := range runs {
		require.Equal(u.T, next, run.ScheduledAt.Time)
		next = next.Add(time.Duration(max(run.Slots, 1)) * time.Second)
	}
	return runs
}

func awaitRun(u *rotatest.User, name string) (runs []model.Run) {
	u.T.Helper()
	rotatest.Eventually(u.T, name+" has a run", func() bool { runs = u.Runs(name); return len(runs) > 0 })
	return runs
}

func TestFilesThatVanishAndReturnLoseNothing(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{
		"all/tick.yaml":    "schedule: {every: 1s, misfire: all, calendar: always}" + noSteps,
		"all/always.yaml":  "kind: calendar\nweekdays: mon-sun",
		"all/listen.yaml":  "events: paid\nsteps: {a: {run: echo old}}",
		"all/resumed.yaml": "paused: true" + noSteps,
		"all/paused.yaml":  noSteps,
	})
	// A slow machine may read the file only when its time has passed.
	rotatest.Eventually(t, "the at is accepted", func() bool {
		s.Write("dags/all/once.yaml", "schedule: {at: "+model.Stamp(time.Now().Add(4*time.Second))+"}"+noSteps)
		letSlotsPass(t, 2)
		return listed(s.User, "dags")["once"].Name != ""
	})
	s.Rota("resume", "resumed")
	s.Rota("pause", "paused")
	awaitRun(s.User, "once")

	move(s.User, "dags/all", "away")
	awaitDAGs(s.User)
	require.Regexp(t, `a file has vanished.*dag=tick.*dags/all/tick.yaml`, s.Output())
	require.Contains(t, s.Fails("trigger", "tick"), "its file left the watched folder")
	before := len(s.Runs("tick"))
	id := s.Rota("event", "paid", "--key", "1")
	letSlotsPass(t, 7)
	require.Len(t, s.Runs("tick"), before)
	require.Contains(t, s.Show(id).Reason, "for the file of listen to return")

	s.Write("away/listen.yaml", "events: paid\nsteps: {a: {run: echo new}}")
	move(s.User, "away", "dags/all")
	dags := awaitDAGs(s.User, "tick", "listen", "resumed", "paused", "once")
	require.False(t, dags["resumed"].Paused)
	require.True(t, dags["paused"].Paused)
	require.Equal(t, 1, dags["tick"].Version)
	require.Len(t, s.Runs("once"), 1)
	s.Await(id, model.Succeeded)
	require.Equal(t, "new", s.Rota("logs", id, "a"))
	require.Equal(t, id, s.Rota("event", "paid", "--key", "1"))
	runs := accountedFor(s.User, "tick")
	require.True(t, slices.ContainsFunc(runs, func(run model.Run) bool { return run.Cause == model.ByCatchUp }))
	require.False(t, slices.ContainsFunc(runs, func(run model.Run) bool { return run.State == model.Missed }))
}

func TestChildrenAndCallsWaitForAVanishedDAG(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{
		"parent.yaml":   "children: load" + noSteps,
		"caller.yaml":   "overlap: allow\nsteps: {a: {call: load}}",
		"sub/load.yaml": noSteps,
	})
	move(s.User, "dags/sub", "away")
	awaitDAGs(s.User, "parent", "caller")
	s.Rota("trigger", "parent", "--wait")
	caller, cancelled := s.Rota("trigger", "caller"), s.Rota("trigger", "caller")
	require.Contains(t, s.AwaitStep(caller, "a", model.Waiting).Reason, "for the file of load to return")
	s.AwaitStep(cancelled, "a", model.Waiting)
	s.Rota("cancel", cancelled, "--wait")
	child := s.Runs("load")[0]
	require.Equal(t, model.Queued, child.State)

	move(s.User, "away", "dags/sub")
	s.Await(child.ID, model.Succeeded)
	s.Await(caller, model.Succeeded)
	require.Len(t, s.Runs("load"), 2)
}

func TestAnOpenRunWaitsForTheFolderOfItsScripts(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{
		"etl/job.yaml": "steps:\n  a: {run: '" + rotatest.UntilFile("go") + "'}\n  b: {needs: a, run: sh load.sh}",
		"etl/load.sh":  "echo loaded",
	})
	id := s.Rota("trigger", "job")
	s.AwaitStep(id, "a", model.Running)
	move(s.User, "dags/etl", "away")
	s.Write("go", "")
	rotatest.Eventually(t, "the step says why it waits", func() bool { return strings.Contains(s.Rota("logs", id), "has vanished; waiting") })
	move(s.User, "away", "dags/etl")
	s.Await(id, model.Succeeded)
	require.Contains(t, s.Rota("logs", id, "b"), "loaded")
}

func TestARestoredServerRunsNothingWhenItsMountComes(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{"tick.yaml": "schedule: {every: 1s, misfire: all}" + noSteps})
	s.Rota("backup", "copy.tar.gz")
	s.Kill()
	s.Rota("restore", "copy.tar.gz", "--force")
	move(s.User, "dags/tick.yaml", "tick.yaml")
	s.Start()
	before := len(s.Runs("tick"))
	letSlotsPass(t, 2)
	move(s.User, "tick.yaml", "dags/tick.yaml")
	require.True(t, awaitDAGs(s.User, "tick")["tick"].Paused)
	runs := s.Runs("tick")
	require.Len(t, runs, before+1)
	require.Equal(t, model.Missed, runs[0].State)
}

func TestAServerThatStartsBeforeItsMountLosesNothing(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{"tick.yaml": "schedule: {every: 1s}" + noSteps, "listen.yaml": "events: paid" + noSteps})
	awaitRun(s.User, "tick")
	s.Kill()
	move(s.User, "dags", "away")
	require.NoError(t, os.Mkdir(s.Path("dags"), 0o700))
	s.Start()
	awaitDAGs(s.User)
	id := s.Rota("event", "paid", "--key", "1")
	s.Kill()
	s.Start()
	require.NoError(t, os.Remove(s.Path("dags")))
	move(s.User, "away", "dags")
	s.Await(id, model.Succeeded)
	accountedFor(s.User, "tick")
}

func TestAReturnAfterTheWaitHasEndedIsOnlyRecorded(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{
		"tick.yaml":   "paused: true\nschedule: {every: 1s, misfire: all}" + noSteps,
		"listen.yaml": "events: paid" + noSteps,
	})
	s.Rota("resume", "tick")
	move(s.User, "dags", "away")
	awaitDAGs(s.User)
	early := s.Rota("event", "paid", "--key", "early")
	s.Rota("delete", "tick")
	s.Rota("delete", "listen")
	s.Await(early, model.Skipped)
	require.Empty(t, s.Rota("event", "paid", "--key", "late"))
	letSlotsPass(t, 2)

	move(s.User, "away", "dags")
	require.False(t, awaitDAGs(s.User, "tick", "listen")["tick"].Paused)
	require.True(t, slices.ContainsFunc(accountedFor(s.User, "tick"), func(run model.Run) bool {
		return run.Slots >= 2 && strings.Contains(run.Reason, "file was not in the watched folder")
	}))
	late := s.Rota("event", "paid", "--key", "late")
	s.Await(late, model.Skipped)
	s.Rota("retry", late, "--wait")
}

func TestAFileThatReturnsBrokenBringsBackItsLastGoodVersion(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{"job.yaml": "name: first" + noSteps, "db.yaml": "kind: pool\nslots: 1"})
	s.Write("dags/job.yaml", "events: paid\nsteps: {a: {pool: db, run: 'true'}}")
	awaitDAGs(s.User, "job")
	move(s.User, "dags", "away")
	awaitDAGs(s.User)
	id := s.Rota("event", "paid")

	s.Write("dags/job.yaml", "")
	s.Await(id, model.Succeeded)
	awaitProblem(s, "the pool db is no longer defined here, but stays in force while it is used by job")
	awaitDAGs(s.User, "job")
}

func TestAVanishedGroupStillKeepsStrangersOut(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{"etl.yaml": "kind: group\nmembers: [known]"})
	move(s.User, "dags", "away")
	rotatest.Eventually(t, "the group is gone", func() bool { return len(listed(s.User, "groups")) == 0 })
	stranger := s.As("stranger", "--role", "worker", "--group", "etl").Background("worker", "--group", "etl", "--name", "stranger")
	require.NotZero(t, stranger.Wait())
	s.Rota("delete", "etl", "--kind", "group")
	s.Worker("etl", "stranger")
}

func TestAClusterCatchesUpWhenFilesReturnAndFiresOneNameAtATime(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	for _, folder := range []string{"one", "two"} {
		u.Write(folder+"/tick.yaml", "schedule: {every: 1s}"+noSteps)
		u.Write(folder+"/listen.yaml", "events: paid"+noSteps)
	}
	c := u.StartCluster(1, "one")
	second := c.With("ROTA_DATA="+u.Path("second"), "ROTA_SERVER=", "ROTA_TOKEN=").Serve(append(c.Flags(), "two")...)
	move(u, "one", "one-away")
	move(u, "two", "two-away")
	awaitDAGs(c.User)
	id := c.Rota("event", "paid", "--key", "1")
	letSlotsPass(t, 2)
	move(u, "one-away", "one")
	c.Await(id, model.Succeeded)
	accountedFor(c.User, "tick")
	require.Len(t, c.Runs("listen"), 1)

	move(u, "two-away", "two")
	rotatest.Eventually(t, "the second server has read its folder", func() bool { return listed(c.User, "dags")["tick"].File == u.Path("two/tick.yaml") })
	move(u, "two/tick.yaml", "two/tock.yaml")
	awaitProblem(second, `this is the DAG "tick" renamed`)
	awaitDAGs(c.User, "tick", "listen")
	move(u, "one/tick.yaml", "one/tock.yaml")
	awaitDAGs(c.User, "tock", "listen")
}

func TestADAGThatIsRenamedAndRenamedBackRunsNoSlotTwice(t *testing.T) {
	t.Parallel()
	s := watching(t, map[string]string{"billing.yaml": "schedule: {every: 1s, misfire: all}" + noSteps})
	move(s.User, "dags/billing.yaml", "dags/invoices.yaml")
	awaitDAGs(s.User, "invoices")
	awaitRun(s.User, "invoices")
	move(s.User, "dags/invoices.yaml", "dags/billing.yaml")
	awaitDAGs(s.User, "billing")
	ran := map[model.Time]bool{}
	for _, run := range slices.Concat(accountedFor(s.User, "billing"), s.Runs("invoices")) {
		if run.State != model.Missed {
			require.False(t, ran[run.ScheduledAt], "two runs for %s", run.ScheduledAt)
			ran[run.ScheduledAt] = true
		}
	}
}
