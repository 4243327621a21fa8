package workers_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol/client"
	"github.com/rota/rota/internal/worker"
)

func TestGoHandlers(t *testing.T) {
	t.Parallel()
	type input struct {
		Table string `json:"table" validate:"required"`
		Rows  int64  `json:"rows"`
	}
	fail := func(name string, do func(context.Context) error) activities.Handler {
		return activities.Func(name, func(ctx context.Context, _ *activities.Step, _ activities.None) (activities.None, error) {
			return activities.None{}, do(ctx)
		})
	}
	handlers := []activities.Handler{
		activities.Func("load", func(ctx context.Context, step *activities.Step, in input) (input, error) {
			step.Log.Info("loading", "table", in.Table, "date", step.Date)
			step.Progress("half way")
			if step.Attempt == 1 {
				return in, errors.Join(step.SaveCheckpoint(ctx, in.Rows+1), errors.New("try again"))
			}
			err := step.LoadCheckpoint(&in.Rows)
			return in, err
		}),
		fail("panics", func(context.Context) error { panic("oh no") }),
		fail("gives_up", func(context.Context) error { return activities.NoRetry(errors.New("hopeless")) }),
		fail("blocks", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }),
	}
	s := rotatest.Serve(t)
	config := activities.Config{Server: s.URL, Token: s.Rota("token", "create", "go", "--role", "worker", "--group", "go"), Group: "go"}
	config.Logger = slog.New(slog.DiscardHandler)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- activities.Run(ctx, config, handlers...) }()

	s.Apply("typed", `
defaults: {group: go, retry: 2}
steps:
  load: {uses: load, with: {table: 010, rows: "9007199254740993"}}
  bad_input: {uses: load, with: {rows: many}}
  panics: {uses: panics}
  gives_up: {uses: gives_up}
  blocks: {uses: blocks, timeout: 50ms}
  script: {run: "true"}`)
	id := s.Rota("trigger", "typed", "--date", "2026-02-03")
	load := s.AwaitStep(id, "load", model.Succeeded)
	require.Equal(t, "9007199254740994", model.Text(load.Outputs["rows"]))
	require.Equal(t, "half way", load.Progress)
	require.Contains(t, s.Rota("logs", id, "load"), "msg=loading table=010 date=2026-02-03")
	for step, want := range map[string]string{
		"bad_input": "1 with.rows: must be a whole number; with.table: is required", "panics": "2 panic: oh no", "gives_up": "1 hopeless",
	} {
		view := s.AwaitStep(id, step, model.Failed)
		require.Equal(t, want, fmt.Sprint(len(view.Attempts), " ", view.Reason))
	}
	s.AwaitStep(id, "blocks", model.TimedOut)
	require.Contains(t, s.Show(id).Step("script").Reason, "no live worker in group go runs scripts")
	stop()
	require.NoError(t, <-stopped)
}

func TestAWorkersTokenCanOnlyWorkForItsGroup(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("job", "steps: {a: {run: 'true'}}")
	id := s.Rota("trigger", "job", "--wait")
	token := s.Rota("token", "create", "w", "--role", "worker", "--group", "etl")
	holder := s.With("ROTA_TOKEN=" + token)
	for _, args := range [][]string{{"trigger", "job"}, {"show", id}, {"logs", id}, {"runs"}, {"dags"}, {"ui"}, {"secret", "list"}} {
		require.Contains(t, holder.Fails(args...), "has the role worker")
	}
	require.Contains(t, holder.Fails("worker", "--group", "other"), "is for the group etl")

	api, err := client.New(s.URL, token)
	require.NoError(t, err)
	proxied, err := worker.Remote{API: api}.Temporal(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer proxied.Close()
	_, start := proxied.ExecuteWorkflow(t.Context(), temporal.StartWorkflowOptions{TaskQueue: "rota.runs"}, "rota.run")
	_, history := proxied.GetWorkflowHistory(t.Context(), id+"/1", "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT).Next()
	_, poll := proxied.WorkflowService().PollActivityTaskQueue(t.Context(), &workflowservice.PollActivityTaskQueueRequest{
		Namespace: model.Namespace, TaskQueue: &taskqueue.TaskQueue{Name: model.Queue("local", "local")},
	})
	for _, err := range []error{start, history, poll} {
		require.ErrorAs(t, err, new(*serviceerror.PermissionDenied))
	}
}

func TestTheExampleWorkerGivesExactTotalsThoughOneIsKilled(t *testing.T) {
	t.Parallel()
	module := filepath.Join(rotatest.Root(), "examples", "worker")
	goInModule := func(args ...string) string {
		command := exec.Command("go", args...)
		command.Dir = module
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	dependencies := goInModule("list", "-deps", ".")
	require.Contains(t, dependencies, "go.temporal.io/sdk")
	require.NotContains(t, dependencies, "go.temporal.io/server")
	goInModule("test", ".")
	program, err := rotatest.Build(module, ".", "example-worker")
	require.NoError(t, err)

	s := rotatest.Serve(t, "--lost-after", "6s")
	var file strings.Builder
	file.WriteString("account,booked,settled\n")
	cents := 0
	for i := range 6000 {
		cents += i * 37
		fmt.Fprintf(&file, "%d,%d,%d\n", i, i*37+min(i%100, 1)-1, i*37)
	}
	s.CopyExamples()
	s.Write("examples/worker/payments.csv", file.String())
	holder := s.As("settlement", "--role", "worker", "--group", "settlement")
	var victim *rotatest.Process
	for _, name := range []string{"c", "b", "a"} {
		victim = rotatest.AwaitWorker(rotatest.Background(t, holder.With("ROTA_NAME="+name).Command(t.Context(), program)))
	}
	s.Rota("apply", "examples/worker")
	id := s.Rota("trigger", "settlement", "-p", "batch=20", "-p", "pause=100ms")
	rotatest.Eventually(t, "the first shard is under way", func() bool {
		parts := s.Show(id).Step("reconcile").Parts
		return len(parts) > 0 && len(parts[0].Attempts) > 0 && parts[0].Attempts[0].Progress != ""
	})
	victim.Kill()

	run := s.Await(id, model.Succeeded)
	require.Equal(t, fmt.Sprint("6000 ", cents, " 60"), fmt.Sprintf("%s %s %s", run.Outputs["payments"], run.Outputs["cents"], run.Outputs["mismatches"]))
	require.Equal(t, model.Lost, run.Step("reconcile").Parts[0].Attempts[0].State)
	require.Regexp(t, "done=[1-9]", s.Rota("logs", id, "reconcile", "--part", "0", "--attempt", "2"))
}
