package workers_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestOnlyTheShardOfAKilledWorkerRunsAgainAndItsLogSurvives(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "6s")
	workers := fleet(s, "a", "b", "c")
	s.Apply("settle", `
steps:
  s:
    group: etl
    shards: broadcast
    retry: 2
    run: |
      seq 1 500
      echo "$ROTA_SHARD_INDEX/$ROTA_SHARD_TOTAL $ROTA_ATTEMPT" >> began
      [ $ROTA_WORKER != b ] || sleep 1000`)
	id := s.Rota("trigger", "settle")
	firstLog := func() string { return s.Rota("logs", id, "s", "--part", "1", "--attempt", "1") }
	rotatest.Eventually(t, "its lines have arrived while it runs", func() bool { return strings.HasSuffix(firstLog(), "\n500") })
	s.AwaitLines("began", 3)
	workers["b"].Kill()

	shard := s.Await(id, model.Succeeded).Step("s").Parts[1]
	require.ElementsMatch(t, []string{"0/3 1", "1/3 1", "2/3 1", "1/3 2"}, s.Lines("began"))
	require.Equal(t, model.Lost, shard.Attempts[0].State)
	require.Len(t, strings.Fields(firstLog()), 500)
}

func TestAnUnstartedStepMovesAtNoCost(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "6s")
	workers := fleet(s, "a", "b")
	s.Apply("once", "steps: {s: {group: etl, route: first, run: 'echo $ROTA_WORKER $ROTA_ATTEMPT >> began'}}")
	workers["a"].Kill()
	s.Rota("trigger", "once", "--wait")
	require.Equal(t, []string{"b 1"}, s.Lines("began"))
}

func TestAThawedWorkerEndsItsOldAttemptAndItsResultIsRefused(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "4s")
	frozen := fleet(s, "a")["a"]
	s.Apply("load", `
defaults: {group: etl}
steps:
  runs_on: {run: 'echo $$ >> pids; sleep 1000'}
  ends: {run: 'echo $$ >> pids; `+rotatest.UntilFile("go")+`; echo late; echo x=1 > $ROTA_OUTPUT'}`)
	id := s.Rota("trigger", "load")
	pids := s.AwaitLines("pids", 2)
	frozen.Signal(syscall.SIGSTOP)
	s.Await(id, model.Failed)
	s.Write("go", "")
	frozen.Signal(syscall.SIGCONT)

	rotatest.AwaitGone(t, pids)
	rotatest.Eventually(t, "both results are refused", func() bool { return strings.Count(frozen.Output(), "was not accepted") == 2 })
	run := s.Show(id)
	require.Equal(t, map[string]model.State{"runs_on": model.Lost, "ends": model.Lost}, run.States())
	require.Empty(t, run.Step("ends").Outputs)
	require.Empty(t, s.Rota("logs", id, "ends"))
}

func TestStepsRideOutARestartOfTheServer(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "1m") // A busy machine can take 10 s to start the server.
	fleet(s, "a")
	s.Apply("ride", `
defaults: {group: etl}
steps:
  ends_meanwhile: {run: 'echo >> began 1; `+rotatest.UntilFile("down")+`; echo said; echo x=1 > $ROTA_OUTPUT'}
  spans: {run: 'echo >> began 2; `+rotatest.UntilFile("down")+`; for i in $(seq 10); do sleep 1; echo $i | tee -a seconds; done; `+rotatest.UntilFile("up")+`'}`)
	id := s.Rota("trigger", "ride")
	s.AwaitLines("began", 2)
	s.Kill()
	s.Write("down", "")
	s.AwaitLines("seconds", 10)
	s.Start()
	s.Write("up", "")

	run := s.Await(id, model.Succeeded)
	require.Len(t, s.Lines("began"), 2)
	require.Equal(t, "1", model.Text(run.Step("ends_meanwhile").Outputs["x"]))
	require.Equal(t, strings.TrimSpace(s.Read("seconds")), s.Rota("logs", id, "spans"))
}

func TestLimitsHoldThroughCancelsAndACrash(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	fleet(s, "a", "b")
	// Each step holds one of two locks while it runs, and notes it if there is none to be had.
	rotatest.Program(t, "flock")
	const hold = `run: 'exec 3>$ROTA_DAG.1 4>$ROTA_DAG.2; flock -n 3 || flock -n 4 || flock -n 3 || echo $ROTA_DAG >> over; echo >> began x; sleep 1'`
	s.Apply("two", "kind: pool\nslots: 2")
	s.Apply("pooled", "overlap: allow\nsteps: {s: {group: etl, pool: two, "+hold+"}}")
	s.Apply("limited", "max_running: 2\nsteps: {s: {group: etl, "+hold+"}}")
	var ids []string
	for range 10 {
		ids = append(ids, s.Rota("trigger", "pooled"), s.Rota("trigger", "limited"))
	}
	random := rand.New(rand.NewPCG(13, 13))
	for round := range 6 {
		s.Try("cancel", ids[random.IntN(len(ids))]) // It may have ended.
		if s.AwaitLines("began", 2*round); round == 3 {
			s.Kill()
			s.Start()
		}
	}
	for _, id := range ids {
		rotatest.Eventually(t, "the queue drains", func() bool { return s.Show(id).State.Ended() })
		require.Contains(t, []model.State{model.Succeeded, model.Cancelled}, s.Show(id).State)
	}
	require.Empty(t, s.Lines("over"))
	require.Contains(t, s.Rota("pools"), "0 of 2")
}

func TestAWorkerThatIsProcessOneLeavesNoZombies(t *testing.T) {
	t.Parallel()
	unshare := rotatest.Program(t, "unshare")
	s := rotatest.Serve(t)
	own := []string{"--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Geteuid() == 0 {
		own = own[1:]
	}
	rotatest.Need(t, s.Command(t.Context(), unshare, append(own, "true")...).Run() == nil, "the right to make a PID namespace")
	worker := s.As("init", "--role", "worker", "--group", "etl")
	rotatest.AwaitWorker(rotatest.Background(t, worker.Command(t.Context(), unshare, append(own, rotatest.Binary(t), "worker", "--group", "etl")...)))

	s.Apply("orphans", fmt.Sprintf(`
defaults: {group: etl}
steps:
  orphan: {for_each: "${{ 1..%d }}", run: "(sleep 1000 &); (true &)"}
  count: {needs: orphan, run: "tr '\\0' ' ' < /proc/1/cmdline; echo; cat /proc/[0-9]*/stat | grep -c -e ') Z ' -e '(sleep)' || true"}`, 1000))
	lines := strings.Split(s.Rota("logs", s.Rota("trigger", "orphans", "--wait"), "count"), "\n")
	require.Contains(t, lines[0], "worker --group etl")
	require.Equal(t, "0", lines[len(lines)-1])
}
