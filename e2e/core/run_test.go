// Package core_test drives the real binary through running and serving DAGs.
package core_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestRunPrintsPlainLinesAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	output := u.Rota("run", u.Write("dags/hello.yml", "\ufeffsteps:\r\n  问候:\r\n    run: echo 你好 from $PWD; printf unfinished >&2\r\n"))
	require.Contains(t, output, "问候 | 你好 from "+u.Path("dags"))
	require.Contains(t, output, "问候 | unfinished")
	require.Contains(t, output, "hello succeeded in")
	require.NotContains(t, output, "\x1b")
	left, _ := filepath.Glob(u.Path("*"))
	require.Equal(t, []string{u.Path("dags")}, left)
}

func TestRunNeedsNeitherTheChannelsNorThePoolsOfAServer(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	source := "alerts: oncall\ndeadline: 1s\nsteps: {a: {pool: warehouse, group: etl, run: exit 3}}"
	require.Contains(t, u.Fails("run", u.Write("job.yaml", source)), "step a failed: exit code 3")
}

func TestIndependentStepsRunSideBySide(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Rota("run", u.Write("meet.yaml", fmt.Sprintf(`
steps:
  a: {run: 'touch a; %s'}
  b: {run: 'touch b; %s'}
timeout: 1m`, rotatest.UntilFile("b"), rotatest.UntilFile("a"))))
}

func TestAFailureSkipsWhatFollowsUnlessItSaysOtherwise(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("flow", `
steps:
  bad: {run: "false | true; echo not reached"}
  after_bad: {needs: bad, run: "true"}
  further: {needs: after_bad, run: "true"}
  rescue: {needs: after_bad, if: failure(), run: "true"}
  past_rescue: {needs: rescue, run: "true"}
  tidy: {needs: further, if: always(), run: "true"}
  optional: {run: exit 3, continue_on_error: true}
  after_optional: {needs: optional, if: 'steps.optional.state == "failed"', run: "true"}
  no_rescue: {needs: optional, if: failure(), run: "true"}
  unwanted: {if: 1 > 2, run: "true"}
  after_unwanted: {needs: unwanted, run: "true"}`)
	run := s.Await(s.Rota("trigger", "flow"), model.Failed)
	require.Equal(t, map[string]model.State{
		"bad": model.Failed, "after_bad": model.Skipped, "further": model.Skipped, "rescue": model.Succeeded,
		"past_rescue": model.Skipped, "tidy": model.Succeeded, "optional": model.Failed, "after_optional": model.Succeeded,
		"no_rescue": model.Skipped, "unwanted": model.Skipped, "after_unwanted": model.Skipped,
	}, run.States())
	require.Equal(t, "step bad failed: exit code 1", run.Reason)
	require.Equal(t, "step bad failed", run.Step("further").Reason)
	require.Equal(t, "step unwanted was skipped", run.Step("after_unwanted").Reason)
	require.NotContains(t, s.Rota("logs", run.ID), "not reached")
}

func TestAStepSeesItsRunAndKeepsItsKeyAcrossAttempts(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t).With("ROTA_TOKEN=not-for-steps")
	u.Rota("run", "--date", "2026-03-30", "-p", "the-day=x", u.Write("facts.yaml", `
params: {the-day: y}
schedule: {cron: "30 0 * * *", timezone: Europe/Paris}
steps:
  tell:
    retry: {attempts: 2, delay: 10ms}
    run: env | grep -E '^(ROTA|PARAM)_' | grep -v ROTA_OUTPUT | sort > env$ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 2 ]`))
	require.Subset(t, u.Lines("env1"), []string{
		"PARAM_THE_DAY=x", "ROTA_ATTEMPT=1", "ROTA_DAG=facts", "ROTA_STEP=tell", "ROTA_WORKER=local", "ROTA_DATE=2026-03-30",
		"ROTA_SCHEDULED_AT=2026-03-29T22:30:00Z", "ROTA_INTERVAL_START=2026-03-28T23:30:00Z", "ROTA_INTERVAL_END=2026-03-29T22:30:00Z",
	})
	require.Regexp(t, "ROTA_IDEMPOTENCY_KEY=[0-9a-f]{32}\n", u.Read("env1"))
	require.Equal(t, strings.Replace(u.Read("env1"), "ROTA_ATTEMPT=1", "ROTA_ATTEMPT=2", 1), u.Read("env2"))
	require.NotContains(t, u.Read("env1"), "ROTA_TOKEN")
}

func TestDataIsNeverEvaluated(t *testing.T) {
	t.Parallel()
	const nasty = "`touch ran` $(touch ran) \"q\" 'q' \\ ; | & \n\n ${{ secrets.A }} a=b,c\t<&>\n"
	s := rotatest.Serve(t)
	s.Typing("the secret").Rota("secret", "set", "A")
	s.Apply("relay", `
params: {text: none}
events: [said]
steps:
  first:
    env: {TEXT: "${{ event.text ?? params.text }}"}
    run: |
      printf %s "$PARAM_TEXT" > "$ROTA_RUN_ID.param"
      printf 'text<<END\n%s\nEND\n' "$TEXT" >> "$ROTA_OUTPUT"
  second:
    needs: first
    for_each: ["${{ steps.first.outputs.text }}"]
    run: printf %s "$ROTA_ITEM" > "$ROTA_RUN_ID.item"
  third:
    needs: first
    uses: sql
    with: {db: "sqlite:relay.db", query: "SELECT :text", args: {text: "${{ steps.first.outputs.text }}"}}`)

	byHand := s.Rota("trigger", "relay", "-p", "text="+nasty, "--wait")
	require.Equal(t, nasty, s.Read(byHand+".param"))
	payload, _ := json.Marshal(map[string]string{"text": nasty})
	s.Write("relay.db", "")
	status, reply := s.API("POST", "/events/said", string(payload))
	require.Equal(t, 200, status, reply)
	for _, run := range s.Runs("relay") {
		shown := s.Await(run.ID, model.Succeeded)
		require.Equal(t, nasty, s.Read(run.ID+".item"))
		require.Equal(t, nasty, model.Text(shown.Step("third").Outputs["value"]))
	}
	require.Len(t, s.Runs("relay"), 2)
	require.NoFileExists(t, s.Path("ran"))
}

func TestScalarsKeepTheirText(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Rota("run", "-p", "e=1e3", u.Write("text.yaml", `
params: {a: {default: No, enum: [Yes, No]}, b: 010, e: {}}
steps:
  keep:
    env: {C: 3.10, D: 2026-01-01, B: "${{ params.b }}"}
    for_each: [No, 010, 3.10, 2026-01-01]
    max_parallel: 1
    run: echo $PARAM_A $B $C $D $PARAM_E $ROTA_ITEM >> out`))
	const same = "No 010 3.10 2026-01-01 1e3 "
	require.Equal(t, []string{same + "No", same + "010", same + "3.10", same + "2026-01-01"}, u.Lines("out"))
}

// stubborn starts descendants that ignore TERM, one of them in a session of its own, and notes their IDs.
const stubborn = `|
      trap '' TERM
      (echo $BASHPID >> "$WORK/pids"; sleep 1000) &
      (setsid bash -c 'echo $$ >> "$WORK/pids"; exec sleep 1000' &)
      echo $$ >> "$WORK/pids"
      wait`

func TestNoDescendantOutlivesItsStep(t *testing.T) {
	t.Parallel()
	rotatest.Program(t, "setsid")
	source := "steps:\n  forks:\n    run: " + stubborn + "\n  later: {needs: forks, if: always(), run: touch later}\n"

	t.Run("at Ctrl-C", func(t *testing.T) {
		t.Parallel()
		u := rotatest.NewUser(t)
		run := u.Background("run", u.Write("forks.yaml", source))
		pids := u.AwaitLines("pids", 3)
		run.Signal(syscall.SIGINT)
		require.Equal(t, 1, run.Wait())
		require.Contains(t, run.Output(), "forks cancelled in")
		require.NoFileExists(t, u.Path("later"))
		rotatest.AwaitGone(t, pids)
	})
	t.Run("at a timeout", func(t *testing.T) {
		t.Parallel()
		s := rotatest.Serve(t)
		s.Apply("step", source+"defaults: {timeout: 2s}")
		s.Apply("whole", source+"timeout: 2s")
		for _, id := range []string{s.Rota("trigger", "step"), s.Rota("trigger", "whole")} {
			run := s.Await(id, model.TimedOut)
			require.Equal(t, model.TimedOut, run.Step("forks").State)
			require.Contains(t, run.Reason, "timeout of 2s")
		}
		rotatest.AwaitGone(t, s.AwaitLines("pids", 1))
	})
	t.Run("when the worker is killed", func(t *testing.T) {
		t.Parallel()
		u := rotatest.NewUser(t)
		run := u.Background("run", u.Write("forks.yaml", source))
		pids := u.AwaitLines("pids", 3)
		run.Kill()
		rotatest.AwaitGone(t, pids)
	})
}

func TestTooMuchOutputIsRefusedAndTooMuchLogIsTrimmed(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("much", `
steps:
  outputs: {retry: 3, run: 'echo "x=$(head -c 300000 /dev/zero | tr "\0" a)" > "$ROTA_OUTPUT"'}
  log: {run: "echo first; head -c 1000000000 /dev/zero; echo; echo last"}`)
	run := s.Await(s.Rota("trigger", "much"), model.Failed)
	require.Contains(t, run.Step("outputs").Reason, "larger than 256 KiB")
	require.Len(t, run.Step("outputs").Attempts, 1)

	log := s.Try("logs", run.ID, "log")
	require.True(t, strings.HasPrefix(log.Stdout, "first\n") && strings.HasSuffix(log.Stdout, "\nlast\n"))
	require.InDelta(t, model.LogHead+model.LogTail, len(log.Stdout), 1<<20)
	require.Contains(t, log.Stderr, "bytes are left out")
}

func TestValidateReportsEveryFaultWithItsPlace(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("dags/a.yaml", "steps:\n  a:\n    depends: [b]\n    run: echo ${{ params.x }}\n  b: {needs: c, run: x}\n  c: {needs: b, run: x}\n")
	u.Write("dags/b.yaml", "steps:\n  load:\n    uses: copy\n    with: {from: {file: a.csv}, to: {file: b.csv}, mode: merge}\n")
	u.Write("dags/c.yaml", "children: nobody\nschedule: {at: 2020-01-01}\nsteps: {a: {run: x}}\n")
	output := u.Fails("validate", "dags")
	for _, fault := range []string{
		`dags/a.yaml:3:5: unknown key "depends"`, `did you mean "needs"`, "    depends: [b]\n", "dags/a.yaml:4:", "b -> c -> b",
		"dags/b.yaml:4:58: with.mode: must be one of", `dags/c.yaml:1:11: there is no DAG "nobody"`, "can never fire",
	} {
		require.Contains(t, output, fault)
	}
	require.Contains(t, u.Fails("run", u.Write("p.yaml", "params: {n: {type: int}}\nsteps: {a: {run: x}}"), "-p", "n=x"), "whole number")
}
