package workers_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestABroadcastWaitsForAWorkerThatIsOnlyLate(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "10m")
	workers := fleet(s, "a", "b")
	s.Apply("purge", "steps: {s: {group: etl, shards: broadcast, run: echo $ROTA_WORKER >> purged}}")
	workers["b"].Signal(syscall.SIGSTOP)
	rotatest.Eventually(t, "b is late", func() bool { return health(s, "b") == model.HealthLate })
	id := s.Rota("trigger", "purge")
	rotatest.Eventually(t, "the step names b", func() bool {
		step := s.AwaitStep(id, "s", model.Waiting)
		return step.Reason == "worker b has not reported lately; it starts when that worker is back, or is lost"
	})
	workers["b"].Signal(syscall.SIGCONT)
	s.Await(id, model.Succeeded)
	require.ElementsMatch(t, []string{"a", "b"}, s.Lines("purged"))
}
