package console_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/workflows"
)

// rowsOf lists the timeline's activities and timers as it labels them, and the summaries of its bookkeeping.
func rowsOf(t *testing.T, events []*history.HistoryEvent) (rows, bookkeeping []string) {
	t.Helper()
	for _, event := range events {
		summary := func() string { return decode[string](t, event.GetUserMetadata().GetSummary()) }
		switch event.GetEventType() {
		case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
			rows = append(rows, event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()+" • "+summary())
		case enums.EVENT_TYPE_TIMER_STARTED:
			rows = append(rows, summary())
		case enums.EVENT_TYPE_MARKER_RECORDED:
			bookkeeping = append(bookkeeping, summary())
		default:
		}
	}
	return rows, bookkeeping
}

func failureOf(events []*history.HistoryEvent) string {
	return events[len(events)-1].GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage()
}

func (w webUI) awaitDetails(workflowID, text string) (details string) {
	w.t.Helper()
	rotatest.Eventually(w.t, "the current details have "+text, func() bool {
		details = w.currentDetails(workflowID)
		return strings.Contains(details, text)
	})
	return details
}

func TestHistoriesExplainRuns(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("inner", "steps: {a: {run: 'true'}}")

	// Temporal takes up to a minute to delete a workflow, so this one is begun first and looked at last.
	s.Apply("brief", "steps: {a: {run: 'false'}}")
	brief := s.Rota("trigger", "brief")
	s.Await(brief, model.Failed)
	s.Rota("retry", brief)
	s.Await(brief, model.Failed)
	webUI{t, s}.lists("RotaDAG = 'brief'", brief+"/1", brief+"/2")
	s.Apply("brief", "retention: 1s\nsteps: {a: {run: 'false'}}")

	t.Run("the list and relationships", func(t *testing.T) {
		w := webUI{t, s}
		s.Apply("follower", "steps: {a: {run: 'true'}}")
		s.Apply("outer", "children: [follower]\nsteps: {sub: {call: inner}}")
		id := s.Rota("trigger", "outer", "--date", "2026-03-04")
		called := s.Await(id, model.Succeeded).Step("sub").Called + "/1"
		require.Equal(t, "outer", w.closed(id+"/1").GetType().GetName())
		child := s.Runs("follower")[0].ID + "/1"

		w.lists("WorkflowType = 'outer'", id+"/1")
		w.lists("RotaDAG = 'inner'", called)
		w.lists("RotaDate = '2026-03-04'", id+"/1", called, child)
		w.lists("RotaCause = 'parent'", child)
		w.lists("RotaParent = '"+id+"'", called, child)
		for _, offspring := range []string{called, child} {
			require.Equal(t, id+"/1", w.closed(offspring).GetParentExecution().GetWorkflowId())
		}
		rows, _ := rowsOf(t, w.history(id+"/1"))
		require.Contains(t, rows, "sub • succeeded")
		for _, row := range rows {
			require.Contains(t, row, "sub")
		}
	})

	t.Run("one row of bookkeeping for an attempt", func(t *testing.T) {
		s.Apply("chain", `
steps:
  a: {run: "true"}
  b: {needs: a, retry: 2, timeout: 5m, run: "test $ROTA_ATTEMPT = 2"}
  c: {needs: b, for_each: [x, y], max_parallel: 1, continue_on_error: true, run: "false"}
  d: {needs: c, run: "true"}`)
		id := s.Rota("trigger", "chain")
		s.Await(id, model.Succeeded)
		rows, bookkeeping := rowsOf(t, webUI{t, s}.history(id+"/1"))
		require.Equal(t, []string{
			"a • on `local`", "b • on `local`, try 1 of 2, timeout 5m", "b • on `local`, try 2 of 2, timeout 5m",
			"c • `c[0]`: on `local`", "c • `c[1]`: on `local`", "d • on `local`",
		}, rows)
		require.LessOrEqual(t, len(bookkeeping), len(rows)+2, "one more splits c, and one closes the run: %q", bookkeeping)
	})

	t.Run("timeouts", func(t *testing.T) {
		w := webUI{t, s}
		s.Apply("impatient", "timeout: 1h\nsteps: {paid: {timeout: 200ms, wait: {event: paid}}, ask: {approve: {expires: 300ms}}}")
		s.Apply("hurried", "timeout: 1s\nsteps: {hang: {wait: {for: 7d}}, never: {needs: hang, run: 'true'}}")
		wait, run := s.Rota("trigger", "impatient"), s.Rota("trigger", "hurried")
		s.Await(wait, model.TimedOut)
		s.Await(run, model.TimedOut)

		rows, _ := rowsOf(t, w.history(wait+"/1"))
		require.ElementsMatch(t, []string{
			"`paid`: waiting for an event, timeout 200ms", "paid • timed out",
			"`ask`: waiting for approval, timeout 300ms", "ask • timed out", "the run's timeout of 1h",
		}, rows)
		require.True(t, slices.ContainsFunc(w.history(wait+"/1"), func(event *history.HistoryEvent) bool {
			return event.GetEventType() == enums.EVENT_TYPE_TIMER_CANCELED
		}), "the run's timer is left pending")
		rows, _ = rowsOf(t, w.history(run+"/1"))
		require.ElementsMatch(t, []string{"the run's timeout of 1s", "`hang`: waiting for 7d"}, rows)
		require.Equal(t, "the run took longer than its timeout of 1s, and stopped step hang", failureOf(w.history(run+"/1")))
	})

	t.Run("input and previews", func(t *testing.T) {
		s.Apply("wordy", `
params: {region: eu, long: x}
steps: {a: {run: "echo rows=42 >> $ROTA_OUTPUT; echo text=$(seq 9000 | tr -d '\\n') >> $ROTA_OUTPUT"}}
outputs: {rows: "${{ steps.a.outputs.rows }}", text: "${{ steps.a.outputs.text }}"}`)
		id := s.Rota("trigger", "wordy", "--date", "2026-03-05", "--param", "long="+strings.Repeat(`é"`, 3000))
		run := s.Await(id, model.Succeeded)
		events := webUI{t, s}.history(id + "/1")

		input := decode[struct {
			Slot   time.Time
			Params json.RawMessage
		}](t, events[0].GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()[0])
		require.WithinDuration(t, run.ScheduledAt.Time, input.Slot, 0)
		require.Contains(t, string(input.Params), `"region":"eu"`)
		require.LessOrEqual(t, len(input.Params), 2048)

		var results []*common.Payload
		for _, event := range events {
			results = append(results, event.GetActivityTaskCompletedEventAttributes().GetResult().GetPayloads()...)
			results = append(results, event.GetWorkflowExecutionCompletedEventAttributes().GetResult().GetPayloads()...)
		}
		require.Len(t, results, 2)
		for _, result := range results {
			outputs := decode[struct{ Outputs json.RawMessage }](t, result).Outputs
			require.Contains(t, string(outputs), `"rows":"42","text":"12345`)
			require.LessOrEqual(t, len(outputs), 2048)
		}
	})

	t.Run("current details and cancelling", func(t *testing.T) {
		w := webUI{t, s}
		s.Apply("stuck", `
steps:
  again: {retry: {attempts: 2, delay: 1h}, run: "false"}
  away: {group: nobody, run: "true"}
  paid: {wait: {event: paid}}`)
		id, inLine := s.Rota("trigger", "stuck"), s.Rota("trigger", "stuck")
		s.AwaitStep(id, "paid", model.Waiting)
		details := w.awaitDetails(id+"/1", "before try 2 of 2")
		require.Contains(t, details, "`again`: `waiting ")
		require.Regexp(t, "`away`: `.*nobody", details)
		require.Contains(t, details, "`paid`: `waiting for the event paid`")
		require.Contains(t, details, "]("+s.URL+"/runs/"+id+")")

		s.Rota("cancel", inLine)
		s.Rota("cancel", id)
		require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CANCELED, w.closed(id+"/1").GetStatus())
		require.NotContains(t, w.currentDetails(id+"/1"), "waiting")
		require.False(t, w.has(inLine+"/1"))
		require.Empty(t, s.Await(inLine, model.Cancelled).TemporalURL)
	})

	t.Run("the repair of a run that had no attempt", func(t *testing.T) {
		w := webUI{t, s}
		s.Apply("typo", "params: {list: x}\nsteps: {each: {for_each: '${{ params.list }}', run: 'true'}}")
		id := s.Rota("trigger", "typo")
		s.Await(id, model.Failed)
		rows, _ := rowsOf(t, w.history(id+"/1"))
		require.Equal(t, []string{"each • failed"}, rows)

		s.Apply("typo", "params: {list: x}\nsteps: {each: {for_each: [x], run: 'true'}}")
		s.Rota("retry", id, "--latest")
		s.Await(id, model.Succeeded)
		details := decode[string](t, w.history(id + "/2")[0].GetUserMetadata().GetDetails())
		require.Contains(t, details, fmt.Sprintf("It repairs [`%s/1`](%s/temporal/namespaces/rota/workflows/%[1]s%%2F1)", id, s.URL))
	})

	t.Run("no secret", func(t *testing.T) { requireAllButTheSecret(t, tellAll(t, s, "2026-04-01")) })

	t.Run("histories go with their runs", func(t *testing.T) {
		w := webUI{t, s}
		rotatest.Eventually(t, "the histories are gone", func() bool { return !w.has(brief+"/1") && !w.has(brief+"/2") })
		w.lists("RotaDAG = 'brief'")
		require.Empty(t, s.Runs("brief"))
		require.Len(t, w.list("RotaDAG = 'inner'"), 1)
	})
}

const hiddenSecret = "hunter2-correct-horse"

// usersText is what tellAll puts wherever users' text can stand.
var usersText = []string{
	"my-param", "my-output", "my-item", "my-shard", "my-log-line", "my-question", "my-comment", "my-event-key", "my-call-param", "my-child-param",
	"my-run-output", "my_missing_table",
}

// tellAll runs DAGs that are full of users' text and of a secret, and returns all that Temporal then knows.
func tellAll(t *testing.T, s *rotatest.Server, date string) string {
	t.Helper()
	s.Typing(hiddenSecret).Rota("secret", "set", "TOKEN")
	s.Apply("callee", `
params: {p: x, sealed: x}
steps: {a: {run: "true"}}
outputs: {o: my-run-output, sealed: "${{ params.sealed }}"}`)
	s.Apply("after", "params: {p: x}\nsteps: {a: {run: 'true'}}")
	s.Apply("all", `
params: {p: x}
children: [{dag: after, on: always, params: {p: my-child-param}}]
steps:
  emit: {env: {T: "${{ secrets.TOKEN }}"}, run: "echo o=my-output >> $ROTA_OUTPUT; echo sealed=is-$T >> $ROTA_OUTPUT"}
  items: {needs: emit, for_each: [my-item, "${{ steps.emit.outputs.sealed }}"], run: "echo $ROTA_ITEM; exit 2"}
  shards: {shards: [my-shard], run: "true"}
  script: {env: {T: "${{ secrets.TOKEN }}"}, run: "echo my-log-line $T; exit 3"}
  query: {uses: sql, with: {db: "sqlite:empty.db", query: SELECT * FROM my_missing_table}}
  sub: {needs: emit, call: {dag: callee, params: {p: my-call-param, sealed: "${{ steps.emit.outputs.sealed }}"}}}
  event: {timeout: 10ms, wait: {event: paid, key: my-event-key}}
  ask: {needs: emit, approve: "my-question ${{ steps.emit.outputs.sealed }}"}`)
	s.Write("empty.db", "")
	id := s.Rota("trigger", "all", "--date", date, "--param", "p=my-param")
	w := webUI{t, s}
	s.AwaitStep(id, "ask", model.Waiting)
	details := w.awaitDetails(id+"/1", "`ask`: `waiting for approval")
	s.Rota("approve", id, "ask", "--reject", "--comment", "my-comment")
	w.closed(id + "/1")
	run := s.Show(id)
	require.Len(t, run.Children, 2)
	return details + w.everything(id+"/1", run.Children[0].ID+"/1", run.Children[1].ID+"/1")
}

func requireAllButTheSecret(t *testing.T, told string) {
	t.Helper()
	for _, text := range append(usersText, "my-log-line ***", "is-***") {
		require.True(t, strings.Contains(told, text), "the histories lack %s", text)
	}
	require.NotContains(t, told, hiddenSecret)
}

func TestHistoriesOnAnExternalTemporal(t *testing.T) {
	t.Parallel()
	c := rotatest.NewUser(t).StartCluster(1)
	s := c.Servers[0]
	w := webUI{t, s}
	temporal, err := client.Dial(client.Options{HostPort: c.Temporal.Address, Namespace: "nightly"})
	require.NoError(t, err)
	defer temporal.Close()

	// Only Rota's own words go there.
	told := tellAll(t, s, "2026-04-01")
	for _, text := range append(usersText, hiddenSecret, "***") {
		require.NotContains(t, told, text)
	}
	require.Contains(t, told, "exit code 3")
	id := s.Runs("all")[0].ID
	require.Regexp(t, `^step \w+ .*\(`+s.URL+"/runs/"+id+`\)$`, failureOf(w.history(id+"/1")))

	// Temporal drops a history, as at the end of the namespace's retention.
	page := func() string { return visitorAs(t, s, s.User).get("/runs/" + id).Text }
	require.Contains(t, s.Rota("show", id), "/temporal/")
	require.Contains(t, page(), `id="temporal"`)
	_, err = temporal.WorkflowService().DeleteWorkflowExecution(t.Context(), &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: "nightly", WorkflowExecution: &common.WorkflowExecution{WorkflowId: id + "/1"},
	})
	require.NoError(t, err)

	// A start that was under way when its run was cancelled arrives late.
	s.Apply("stuck", "steps: {a: {wait: {for: 7d}}}")
	s.AwaitStep(s.Rota("trigger", "stuck"), "a", model.Waiting)
	late := model.RunRef{Run: s.Rota("trigger", "stuck"), Generation: 1}
	s.Rota("cancel", late.Run)
	direct := workflows.Client{Temporal: temporal, Namespace: "nightly"}
	require.NoError(t, direct.Start(t.Context(), workflows.Start{DAG: "stuck", Input: workflows.Input{RunRef: late}}))
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CANCELED, w.closed(late.WorkflowID()).GetStatus())

	// Retention deletes every execution of a workflow.
	require.NoError(t, direct.Replace(t.Context(), workflows.Start{DAG: "stuck", Input: workflows.Input{RunRef: late}}))
	w.lists("WorkflowId = '"+late.WorkflowID()+"'", late.WorkflowID(), late.WorkflowID())
	s.Apply("stuck", "retention: 1s\nsteps: {a: {wait: {for: 7d}}}")

	s.Stop()
	s = s.StartClusterOn(c.Postgres, c.Temporal, 1, "--temporal-user-text").Servers[0]
	requireAllButTheSecret(t, tellAll(t, s, "2026-04-02"))

	// Deleting takes Temporal a while. After that, nothing links to the history.
	webUI{t, s}.lists("WorkflowId = '" + late.WorkflowID() + "'")
	rotatest.Eventually(t, "the link is gone", func() bool { return !strings.Contains(s.Rota("show", id), "/temporal/") })
	require.NotContains(t, page(), `id="temporal"`)
}
