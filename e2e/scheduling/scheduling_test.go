// Package scheduling_test drives the real binary through schedules, events, children and backfills.
package scheduling_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

func TestNextPreviewsExpressionsAndFiles(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	next := func(args ...string) []string { return rotatest.JSON[[]string](u, append([]string{"next"}, args...)...) }
	require.Equal(t, []string{"2025-03-09T03:00:00-07:00", "2025-03-10T02:00:00-07:00"},
		next("0 2 * * *", "--timezone", "America/Los_Angeles", "--after", "2025-03-08T12:00:00Z", "-n", "2"))
	require.Equal(t, []string{"2027-01-04T09:00:00Z"}, next("0 0 9 ? * 2", "--dialect", "quartz", "--after", "2027-01-01", "-n", "1"))
	require.Contains(t, u.Fails("next", "0 0 9 ? * 2"), "dialect")
	require.Empty(t, next("0 0 30 2 *"))

	u.Write("days.yaml", "kind: calendar\nholidays: 2027-01-29")
	u.Write("close.yaml", "schedule: {cron: '0 0 18 L * ?', calendar: days, excluded: previous}\nsteps: {a: {run: x}}")
	require.Equal(t, []string{"2027-01-28T18:00:00Z", "2027-02-26T18:00:00Z"}, next("close.yaml", "--after", "2027-01-01", "-n", "2"))
}

func TestPauseStopsASchedule(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	tick := "schedule: {cron: '* * * * * *', misfire: all}\nsteps: {a: {run: 'true'}}"
	s.Apply("paused", tick)
	s.Apply("clock", tick)
	awaitMore := func(name string, more int) {
		before := len(s.Runs(name))
		rotatest.Eventually(t, name+" fires", func() bool { return len(s.Runs(name)) >= before+more })
	}
	awaitMore("paused", 1)
	s.Rota("pause", "paused")
	from := time.Now()
	awaitMore("clock", 3)
	until := time.Now()
	s.Rota("resume", "paused")
	awaitMore("paused", 1)
	for _, run := range s.Runs("paused") {
		require.False(t, run.ScheduledAt.After(from) && run.ScheduledAt.Before(until), run.ScheduledAt)
	}
}

func TestOverlapPolicies(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	second := map[string]string{}
	first := map[string]string{}
	for _, policy := range []string{"queue", "skip", "replace", "allow"} {
		s.Apply(policy, "overlap: "+policy+"\nsteps: {a: {run: '"+rotatest.UntilFile("go")+"'}}")
		first[policy] = s.Rota("trigger", policy)
		s.AwaitStep(first[policy], "a", model.Running)
		second[policy] = s.Rota("trigger", policy)
	}
	require.Contains(t, s.Await(second["skip"], model.Skipped).Reason, first["skip"])
	require.Contains(t, s.Await(first["replace"], model.Cancelled).Reason, second["replace"])
	s.AwaitStep(second["replace"], "a", model.Running)
	s.AwaitStep(second["allow"], "a", model.Running)
	require.Equal(t, model.Queued, s.Show(second["queue"]).State)
	s.Write("go", "")
	s.Await(second["queue"], model.Succeeded)
}

func TestChildrenFollowOnceWithTheirParentsSlotAndOutputs(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	for _, name := range []string{"report", "page", "tidy"} {
		s.Write("dags/"+name+".yaml", "params: {rows: none}\nsteps: {a: {run: 'echo $ROTA_DAG $ROTA_DATE $PARAM_ROWS >> $WORK/children'}}")
	}
	s.Write("dags/load.yaml", `
children:
  - {dag: report, params: {rows: "${{ steps.a.outputs.rows }}"}}
  - {dag: page, on: failure}
  - {dag: tidy, on: always}
steps: {a: {run: 'test -e $WORK/ready; echo rows=42 > $ROTA_OUTPUT'}}`)
	s.Rota("apply", "dags")
	id := s.Rota("trigger", "load", "--date", "2026-05-01")
	s.Await(id, model.Failed)
	s.Fails("retry", id, "--wait")
	s.Write("ready", "")
	s.Rota("retry", id, "--wait")
	s.Rota("retry", id, "--from", "a", "--wait")

	children := s.Show(id).Children
	for _, child := range children {
		require.Equal(t, id, s.Await(child.ID, model.Succeeded).Parent)
		require.Contains(t, s.Rota("show", id), child.ID)
	}
	require.ElementsMatch(t, []string{"page 2026-05-01 none", "tidy 2026-05-01 none", "report 2026-05-01 42", "tidy 2026-05-01 none"}, s.Lines("children"))

	require.Contains(t, s.Fails("apply", s.Write("report.yaml", "children: load\nparams: {rows: x}\nsteps: {a: {run: x}}")), "report -> load -> report")
	require.Contains(t, s.Fails("delete", "report"), "is used by load")
	require.Contains(t, s.Rota("run", "dags/load.yaml"), "child report succeeded")
}

func TestAnEventStartsItsDAGsOncePerKey(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	for _, name := range []string{"a", "b"} {
		s.Apply(name, "events: exported\nsteps: {a: {env: {N: '${{ event.n }}'}, run: 'echo $ROTA_DAG $N >> seen'}}")
	}
	ids := s.Rota("event", "exported", "--key", "k", "--payload", `{"n": 12345678901234567890}`)
	require.Equal(t, ids, s.Rota("event", "exported", "--key", "k", "--payload", `{"n": 2}`))
	_, reply := s.API("POST", "/events/exported?key=k", "")
	require.Contains(t, reply, `"repeated":true`)
	for id := range strings.FieldsSeq(ids) {
		s.Await(id, model.Succeeded)
	}
	require.ElementsMatch(t, []string{"a 12345678901234567890", "b 12345678901234567890"}, s.Lines("seen"))
	require.Contains(t, s.Fails("event", "exported", "--payload", "{n: 1}"), "not JSON")
	require.Len(t, s.Runs("a"), 1)
}

func TestABackfillSurvivesARestartAndPassesOverSuccesses(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("daily", "schedule: '0 2 1-9 1 *'\nsteps:\n  gate: {wait: {file: go, stable_for: 0s}}\n  a: {needs: gate, run: echo $ROTA_DATE >> dates}")
	require.Equal(t, 3, strings.Count(s.Rota("backfill", "daily", "--from", "2026-01-01", "--to", "2026-01-03", "--dry-run"), "would run"))
	require.Empty(t, s.Runs("daily"))

	cancelled := s.Rota("backfill", "daily", "--from", "2025-01-01", "--to", "2025-01-05")
	s.Rota("cancel", cancelled)
	for _, run := range s.Runs("daily") {
		s.Await(run.ID, model.Cancelled)
	}
	waiter := s.Background("backfill", "daily", "--from", "2026-01-01", "--to", "2026-01-03", "--in-order", "--wait")
	rotatest.Eventually(t, "it has begun", func() bool { return strings.Contains(waiter.Output(), "1 running") })
	s.Kill()
	s.Start()
	s.Write("go", "")
	require.Zero(t, waiter.Wait())
	require.Contains(t, waiter.Output(), "3 of 3")

	s.Rota("backfill", "daily", "--from", "2026-01-02", "--to", "2026-01-04", "--wait")
	s.Rota("backfill", "daily", "--from", "2026-01-01", "--to", "2026-01-01", "--rerun", "--wait")
	require.Equal(t, []string{"2026-01-01", "2026-01-02", "2026-01-03", "2026-01-04", "2026-01-01"}, s.Lines("dates"))
}

func TestApplyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	versions := func() (all []string) {
		for _, d := range rotatest.JSON[[]protocol.DAGSummary](s.User, "dags") {
			all = append(all, fmt.Sprint(d.Name, d.Version))
		}
		return all
	}
	s.Write("dags/a.yaml", "steps:\n  a: {run: echo one}\n")
	require.Contains(t, s.Rota("apply", "dags"), "dag a created")
	require.Contains(t, s.Rota("apply", "dags"), "dag a unchanged")

	s.Write("dags/a.yaml", "steps:\n  a: {run: echo two}\n")
	require.Contains(t, s.Rota("apply", "dags", "--dry-run"), "-  a: {run: echo one}\n+  a: {run: echo two}")
	s.Write("dags/b.yaml", "steps: {a: {run: x, pool: nowhere}}")
	require.Contains(t, s.Fails("apply", "dags"), `dags/b.yaml:1:27: there is no pool "nowhere"`)
	require.Equal(t, []string{"a1"}, versions())

	s.Write("dags/nowhere.yaml", "kind: pool\nslots: 1")
	s.Rota("apply", "dags")
	s.Rota("rollback", "a", "1")
	require.Equal(t, "one", s.Rota("logs", s.Rota("trigger", "a", "--wait"), "a"))
	s.Rota("delete", "b")
	require.True(t, slices.Equal([]string{"a3"}, versions()))
}
