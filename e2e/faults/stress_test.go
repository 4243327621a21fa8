package faults_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// stressed returns a user whose servers and workers have a saturated CPU, or a slow disk.
var stressed = map[string]func(*rotatest.User) *rotatest.User{
	"a saturated CPU": func(u *rotatest.User) *rotatest.User {
		for range 3 {
			line := strings.Fields(rotatest.OneCore(u.T) + " " + rotatest.Program(u.T, "setsid") + " sha256sum /dev/zero")
			rotatest.Background(u.T, u.Command(u.T.Context(), line[0], line[1:]...))
		}
		return u.Under(rotatest.OneCore(u.T))
	},
	"slow syncs": func(u *rotatest.User) *rotatest.User { return u.Under(rotatest.SlowSyncs(u.T, 10*time.Millisecond)) },
}

// Only servers are at fault, so the steps on the worker are healthy and none may fail.
func TestServersUnderStressThatAreStoppedKilledAndFrozen(t *testing.T) {
	rotatest.Program(t, "flock")
	for name, stress := range stressed {
		t.Run("one server with "+name, func(t *testing.T) {
			s := stress(rotatest.NewUser(t)).Serve()
			s.Worker("etl", "a")
			failServers(s.User, s)
		})
		t.Run("a cluster with "+name, func(t *testing.T) {
			c := stress(newUser(t)).StartCluster(2)
			rotatest.AwaitWorker(c.WorkerCommand("etl", "a")())
			failServers(c.User, c.Servers...)
		})
	}
}

func failServers(u *rotatest.User, servers ...*rotatest.Server) {
	d := newDice()
	u.Apply("long", "steps: {a: {group: etl, for_each: [1, 2, 3], run: 'echo >> began x; until [ -e done ]; do sleep 1; done'}}")
	long := u.Rota("trigger", "long")
	u.AwaitLines("began", 3)
	trial := beginTrial(u, 2, working("etl"))
	faults := []func(*rotatest.Server){
		func(s *rotatest.Server) { s.Stop(); s.Start() },
		func(s *rotatest.Server) { d.freeze(s.Process, 4*time.Second, 8*time.Second) },
		func(s *rotatest.Server) { s.Kill(); s.Start() },
	}
	for i := range *rounds * len(faults) {
		u.AwaitLines("trace", len(u.Lines("trace"))+4)
		faults[i%len(faults)](servers[i%len(servers)])
	}
	trial.pause()
	u.Write("done", "")
	trial.awaitDrained()
	require.Empty(u.T, trial.check())
	u.Await(long, model.Succeeded)
	require.Equal(u.T, "[]", u.Rota("runs", "--state", "failed", "--json"))
	require.NotRegexp(u.T, `retried [2-9]`, u.Read("trace"), "no attempt was lost and tried again")
}
