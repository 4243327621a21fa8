package workers_test

import (
	"net/url"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

// ticking counts seconds in a file until there is a file named done. The tests tell the time by it.
const ticking = `steps: {s: {group: etl, run: 'echo $$ >> began; until [ -e done ]; do sleep 1; echo >> seconds x; done'}}`

func awaitSeconds(s *rotatest.Server, more int) {
	s.AwaitLines("seconds", len(s.Lines("seconds"))+more)
}

func TestAYoungStepRidesOutAPlannedRestartAndALongOneACrash(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "6s")
	fleet(s, "a")
	s.Apply("job", ticking)
	id := s.Rota("trigger", "job")
	s.AwaitLines("began", 1)
	s.Stop()
	awaitSeconds(s, 10)
	s.Start()

	s.AwaitLines("seconds", 60) // It has now earned a term of 30 s, which leaves a busy machine time to start the server.
	s.Kill()
	awaitSeconds(s, 6)
	s.Start()
	s.Write("done", "")
	require.Len(t, s.Await(id, model.Succeeded).Step("s").Attempts, 1)
}

func TestAWorkerThatIsCutOffStopsItsStepBeforeItIsReplaced(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "6s")
	fleet(s, "a")
	s.Apply("job", ticking)
	id := s.Rota("trigger", "job")
	pids := s.AwaitLines("began", 1)
	s.Kill()
	rotatest.AwaitGone(t, pids)
	s.Start()
	require.Contains(t, s.Await(id, model.Failed).Reason, "could not reach the server for too long")
}

func TestAResultThatWaitedOutALongOutageCounts(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "6s")
	fleet(s, "a")
	s.Apply("job", "steps: {s: {group: etl, retry: 2, run: 'echo >> began x; "+rotatest.UntilFile("done")+"'}}")
	id := s.Rota("trigger", "job")
	s.AwaitLines("began", 1)
	s.Signal(syscall.SIGSTOP)
	s.Write("done", "")
	time.Sleep(10 * time.Second) // The outage.
	s.Signal(syscall.SIGCONT)
	s.Await(id, model.Succeeded)
	require.Len(t, s.Lines("began"), 1)
}

// With this --lost-after, the test would give up long before a lease ended.
func TestARestartOrAPersonSettlesADeadWorkersStepsWithNoWaitForTheLease(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "10m")
	holder := s.As("etl", "--role", "worker", "--group", "etl")
	start := func() *rotatest.Process { return rotatest.AwaitWorker(holder.Background("worker", "--group", "etl")) }
	s.Apply("job", ticking)

	worker, id := start(), s.Rota("trigger", "job")
	s.AwaitLines("began", 1)
	worker.Kill()
	worker = start()
	require.Contains(t, s.Await(id, model.Failed).Reason, "died or restarted")
	workers := rotatest.JSON[[]protocol.WorkerView](s.User, "workers")
	require.Len(t, workers, 2, "the server's own, and one that has its name back")
	name := workers[0].Name

	id = s.Rota("trigger", "job")
	pids := s.AwaitLines("began", 2)
	require.Contains(t, s.Fails("workers", "declare-dead", "etl", name), "may be alive")
	worker.Signal(syscall.SIGSTOP)
	rotatest.Eventually(t, "it may be declared dead", func() bool { return s.Try("workers", "declare-dead", "etl", name).Code == 0 })
	require.Contains(t, s.Await(id, model.Failed).Reason, "was declared dead")
	worker.Signal(syscall.SIGCONT)
	rotatest.AwaitGone(t, pids)
	require.Contains(t, s.Rota("audit"), "declared dead worker")
}

func TestALongStepOfALostWorkerSaysHowLongItIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "4s")
	worker := fleet(s, "a")["a"]
	s.Apply("job", ticking)
	id := s.Rota("trigger", "job")
	s.AwaitLines("seconds", 26)
	worker.Kill()
	s.Await(id, model.Failed)
	require.Contains(t, s.Rota("logs", id), "`rota workers declare-dead etl a` ends the wait")
}

func TestAStoppingServerKeepsRecordingSlotsAsQueuedRuns(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--grace", "10m")
	s.Apply("long", "steps: {s: {run: 'echo >> began x; "+rotatest.UntilFile("done")+"'}}")
	s.Apply("each", "schedule: '* * * * * *'\nsteps: {s: {run: 'true'}}")
	id := s.Rota("trigger", "long")
	s.AwaitLines("began", 1)
	s.Signal(syscall.SIGTERM)
	rotatest.Eventually(t, "ten slots are queued", func() bool { return len(rotatest.JSON[[]model.Run](s.User, "runs", "each", "--state", "queued")) >= 10 })
	queued := rotatest.JSON[[]model.Run](s.User, "runs", "each", "--state", "queued")
	s.Write("done", "")
	require.Zero(t, s.Wait())

	s.Start()
	s.Await(id, model.Succeeded)
	for _, run := range queued {
		s.Await(run.ID, model.Succeeded)
	}
}

func TestStepsSendTemporalNoHeartbeatsAndStillHearOfACancel(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	fleet(s, "a")
	s.Apply("job", ticking)
	id := s.Rota("trigger", "job")
	s.AwaitLines("seconds", 3)
	_, workflow := s.Request("GET", "/temporal/api/v1/namespaces/rota/workflows/"+url.PathEscape(id+"/1"), "", "Authorization", "Bearer "+s.AdminToken())
	require.Contains(t, workflow, "PENDING_ACTIVITY_STATE_STARTED")
	require.NotContains(t, workflow, "lastHeartbeatTime")
	s.Rota("cancel", id, "--wait")
	require.Equal(t, model.Cancelled, s.Show(id).Step("s").State)
	rotatest.AwaitGone(t, s.Lines("began"))
}

func TestAWorkerOfFormatOneIsToldToRebuild(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	token := s.Rota("token", "create", "old", "--role", "worker", "--group", "etl")
	for path, body := range map[string]string{
		"pulse": `{"group": "etl", "name": "a", "instance": "x", "handlers": [], "capacity": 64}`,
		"begin": `{"group": "etl", "worker": "a", "attempt": 1, "placement": 0, "nonce": "x"}`,
	} {
		status, text := s.Request("POST", "/api/v1/worker/"+path, body, "Authorization", "Bearer "+token, "Content-Type", "application/json")
		require.Equal(t, 422, status, "a refusal, which makes it exit")
		require.Contains(t, text, "rebuild it")
	}
}
