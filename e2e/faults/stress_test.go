package faults_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/rotatest"
)

// stressed returns a user whose servers and workers have a saturated CPU, or a slow disk.
var stressed = map[string]func(*rotatest.User) *rotatest.User{
	"a saturated CPU": func(u *rotatest.User) *rotatest.User {
		for range 6 {
			line := strings.Fields(rotatest.OneCore(u.T) + " " + rotatest.Program(u.T, "setsid") + " sha256sum /dev/zero")
			rotatest.Background(u.T, u.Command(u.T.Context(), line[0], line[1:]...))
		}
		return u.Under(rotatest.OneCore(u.T))
	},
	"slow syncs": func(u *rotatest.User) *rotatest.User { return u.Under(rotatest.SlowSyncs(u.T, 10*time.Millisecond)) },
}

// The steps outlast --lost-after, with the default settings but for capacity.
func TestNoHealthyStepIsLost(t *testing.T) {
	for name, load := range map[string]struct {
		under  func(testing.TB) string
		items  int
		script string
	}{
		"to a saturated CPU": {rotatest.OneCore, 16, "timeout 35 sha256sum /dev/zero || true"},
		"to slow syncs":      {func(t testing.TB) string { return rotatest.SlowSyncs(t, 10*time.Millisecond) }, 100, "sleep 35"},
	} {
		t.Run(name, func(t *testing.T) {
			s := rotatest.NewUser(t).Under(load.under(t)).Serve("--capacity", "100")
			s.Worker("etl", "a", "--capacity", "100")
			s.Apply("wide", fmt.Sprintf(`
steps:
  own: {for_each: "${{ 1..%d }}", run: &script 'echo >> began x; %s'}
  remote: {for_each: "${{ 1..%[1]d }}", group: etl, run: *script}`, load.items, load.script))
			s.Rota("trigger", "wide", "--wait")
			require.Len(t, s.Lines("began"), 2*load.items)
		})
	}
}

// Only the server is at fault, so the steps on the worker are healthy and none may fail.
func TestAServerUnderStressThatIsStoppedKilledAndFrozen(t *testing.T) {
	rotatest.Program(t, "flock")
	for name, stress := range stressed {
		t.Run(name, func(t *testing.T) {
			s, d := stress(rotatest.NewUser(t)).Serve(), newDice()
			s.Worker("etl", "a")
			s.Apply("long", "steps: {a: {group: etl, for_each: [1, 2, 3], run: 'echo >> began x; until [ -e done ]; do sleep 1; done'}}")
			long := s.Rota("trigger", "long")
			s.AwaitLines("began", 3)
			trial := beginTrial(s.User, 2, working("etl"))
			faults := []func(){
				func() { s.Stop(); s.Start() },
				func() { d.freeze(s.Process, 4*time.Second, 8*time.Second) },
				func() { s.Kill(); s.Start() },
			}
			for range *rounds {
				for _, fault := range faults {
					s.AwaitLines("trace", len(s.Lines("trace"))+4)
					fault()
				}
			}
			trial.pause()
			s.Write("done", "")
			trial.awaitDrained()
			require.Empty(t, trial.check())
			s.Await(long, model.Succeeded)
			require.Equal(t, "[]", s.Rota("runs", "--state", "failed", "--json"))
			require.NotRegexp(t, `retried [2-9]`, s.Read("trace"), "no attempt was lost and tried again")
		})
	}
}
