package alerts

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func serveWithHook(t *testing.T, args ...string) (*rotatest.Server, *hook) {
	s, h := rotatest.Serve(t, args...), newHook(t, nil)
	s.Apply("hook", "kind: channel\nwebhook: "+h.url)
	return s, h
}

func TestAStepWithNoWorkerRaisesAnAlertThatSaysWhy(t *testing.T) {
	t.Parallel()
	s, h := serveWithHook(t)
	cases := map[string]struct{ source, event string }{
		"late":         {"deadline: 5s\nsteps: {load: {run: 'true', group: gpu}}", "deadline"},
		"slow":         {"timeout: 5s\nsteps: {load: {run: 'true', group: gpu}}", "timeout"},
		"slow-fan":     {"timeout: 5s\nsteps: {load: {run: 'true', group: gpu, for_each: [1, 2]}}", "timeout"},
		"slow-unsplit": {"timeout: 5s\nsteps: {load: {run: 'true', group: gpu, shards: broadcast}}", "timeout"},
	}
	for name, c := range cases {
		s.Apply(name, "alerts: [hook, {on: recovery, to: hook}]\n"+c.source)
		s.Rota("trigger", name)
	}
	for name, c := range cases {
		message := h.message(name, c.event)
		require.Equal(t, "load", message.Step, name)
		require.Contains(t, message.Reason, "there is no live worker in group gpu", name)
		require.Contains(t, h.message(name, "no_worker").Reason, "step load is waiting: there is no live worker in group gpu", name)
	}
	require.Len(t, listed(s.As("gpu", "--role", "viewer", "--group", "gpu")), 2*len(cases))
	require.Empty(t, listed(s.As("web", "--role", "viewer", "--group", "web")))

	s.Worker("gpu", "one")
	s.Await(h.message("late", "recovery").Run, model.Succeeded)
}

func TestApprovalsAndTimeoutsNameTheirStep(t *testing.T) {
	t.Parallel()
	s, h := serveWithHook(t)
	s.Apply("pay", `
alerts: {on: [approval, failure], to: hook}
steps:
  ask: {approve: Post it?}
  post: {needs: ask, timeout: 3s, run: echo posting; sleep 600}
`)
	id := s.Rota("trigger", "pay")
	message := h.message("pay", "approval")
	require.Equal(t, "waiting for approval: Post it?", message.Reason)
	require.Equal(t, s.URL+"/runs/"+id+"?step=ask", message.Link)
	s.Rota("approve", id, "ask")
	message = h.message("pay", "timeout")
	require.Equal(t, "post", message.Step)
	require.Contains(t, message.Log, "posting")
}

func TestAnOutageMissesSlotsButLosesNoWorker(t *testing.T) {
	t.Parallel()
	s, h := serveWithHook(t, "--lost-after", "8s")
	s.Apply("tick", `
schedule: {every: 1s, misfire: skip}
deadline: 5s
overlap: skip
alerts: {on: [missed, deadline, worker_lost], to: hook}
steps: {a: {group: etl, run: "true"}}
`)
	s.Worker("etl", "stays")
	dies := s.Worker("etl", "dies")
	s.Kill()
	dies.Kill()
	down := time.Now()
	rotatest.Eventually(t, "the outage outlasts --lost-after", func() bool { return time.Since(down) > 9*time.Second })
	s.Start()

	require.Contains(t, h.message("tick", "missed").Reason, "Rota was down")
	h.await(`"event":"deadline"`, `"`+h.message("tick", "missed").Run+`"`)
	h.await("worker dies of group etl was lost")
	require.NotContains(t, strings.Join(h.all(), ""), "worker stays")
	require.Equal(t, 1, strings.Count(s.Output(), `msg="worker lost"`))
}

func TestMetricsNeedATokenThatSeesEverything(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	scrape := func(flags ...string) (int, string) {
		token := s.Rota(append([]string{"token", "create", "t" + strings.Join(flags, "")}, flags...)...)
		return s.Request(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+token)
	}
	status, text := s.Request(http.MethodGet, "/metrics", "")
	require.Equal(t, http.StatusUnauthorized, status)
	require.NotContains(t, text, "rota_runs")
	for _, role := range []string{"admin", "worker"} {
		status, _ = scrape("--role", role, "--group", "etl")
		require.Equal(t, http.StatusForbidden, status)
	}

	s.Apply("broken", "schedule: {every: 1s, count: 1}\nsteps: {a: {run: exit 1}}")
	s.Apply("stuck", "steps: {a: {run: x, group: gpu}, b: {approve: Go on}}")
	id := s.Rota("trigger", "stuck")
	s.Rota("trigger", "stuck")
	s.AwaitStep(id, "a", model.Waiting)
	s.AwaitStep(id, "b", model.Waiting)
	rotatest.Eventually(t, "the run's end is logged", func() bool { return strings.Contains(s.Output(), "run ended") })
	require.Regexp(t, `WARN msg="run ended" dag=broken run=broken-\w+ state=failed reason="step a failed: .*" duration_seconds=\d`, s.Output())
	status, text = scrape("--role", "viewer")
	require.Equal(t, http.StatusOK, status)
	for _, line := range []string{
		`rota_runs{state="queued"} 1`, `rota_runs{state="running"} 1`, `rota_runs_ended_total{state="failed"} 1`, `rota_queue_depth{group="gpu"} 1`,
		`rota_workers{group="local",health="ready"} 1`, `rota_approvals_waiting 1`, `rota_run_duration_seconds_count 1`, `rota_fire_lag_seconds_count 1`,
	} {
		require.Contains(t, text, "\n"+line+"\n")
	}
}
