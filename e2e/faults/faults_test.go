package faults_test

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

var (
	seed   = flag.Uint64("seed", 1, "what decides the faults and their timing")
	rounds = flag.Int("rounds", 1, "how often the cluster suffers each sort of fault")
	kills  = flag.Int("kills", 50, "how often the single server is killed")
)

const lostAfter = "8s"

// newUser's clusters have PostgreSQL as far away as a managed one is.
func newUser(t *testing.T) *rotatest.User {
	return rotatest.NewUser(t).WithDatabaseAt(2 * time.Millisecond)
}

// via returns the cluster's user with one server as the first to be called.
func via(c *rotatest.Cluster, first int) *rotatest.User {
	var urls []string
	for i := range c.Servers {
		urls = append(urls, c.Servers[(first+i)%len(c.Servers)].URL)
	}
	return c.With("ROTA_SERVER=" + strings.Join(urls, ","))
}

// dice decides the faults. Its pauses are the fault itself, not a wait for anything.
type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(*seed, 0))} }

func (d dice) pause(least, most time.Duration) {
	time.Sleep(least + time.Duration(d.Int64N(int64(most-least))))
}

func (d dice) freeze(p *rotatest.Process, least, most time.Duration) {
	p.Signal(syscall.SIGSTOP)
	d.pause(least, most)
	p.Signal(syscall.SIGCONT)
}

func TestOneServerThatIsKilledAgainAndAgain(t *testing.T) {
	t.Parallel()
	rotatest.Program(t, "flock")
	s, d := rotatest.Serve(t, "--lost-after", "3s"), newDice()
	trial := beginTrial(s.User, 4, working("local"))
	for kill := range *kills {
		d.pause(0, 2*time.Second)
		if s.Kill(); kill%20 == 10 {
			d.pause(6*time.Second, 8*time.Second) // Long enough for misfires.
		}
		s.Start()
	}
	trial.pause()
	trial.awaitDrained()
	require.Empty(t, trial.check())
	require.Greater(t, len(s.Lines("trace")), *kills/2, "work went on between the kills")
}

func TestAClusterUnderEverySortOfFault(t *testing.T) {
	t.Parallel()
	rotatest.Program(t, "flock")
	c, d := newUser(t).StartCluster(3, "--lost-after", lostAfter), newDice()
	standby := c.Postgres.StartStandby()
	var starts []func() *rotatest.Process
	var workers []*rotatest.Process
	for i, name := range []string{"a", "b", "c"} {
		starts = append(starts, via(c, i).WorkerCommand("etl", name)) // So all servers write at once.
		workers = append(workers, rotatest.AwaitWorker(starts[i]()))
	}
	down := func(stop, start func()) {
		stop()
		d.pause(time.Second, 7*time.Second)
		start()
	}
	faults := []func(victim int){
		func(i int) { down(c.Servers[i].Kill, c.Servers[i].Start) },
		func(i int) { d.freeze(c.Servers[i].Process, 4*time.Second, 12*time.Second) },
		func(i int) { down(workers[i].Kill, func() { workers[i] = starts[i]() }) },
		func(i int) { d.freeze(workers[i], 4*time.Second, 12*time.Second) },
		func(int) { down(func() { c.Postgres.Signal(syscall.SIGQUIT); c.Postgres.Wait() }, c.Postgres.Start) },
		func(int) { down(c.Temporal.Kill, c.Temporal.Start) },
		func(int) { // The servers reach the standby some time before it is promoted.
			down(func() {
				c.Postgres.Signal(syscall.SIGQUIT)
				c.Postgres.Wait()
				for _, network := range c.Networks {
					network.SetTarget(standby.Host())
				}
			}, standby.Promote)
			c.Postgres, standby = standby, standby.StartStandby()
		},
		func(i int) { silence(c, i) },
		func(int) { silence(c, 0, 1, 2) },
		func(int) {
			stop := loseCommits(c, 10)
			d.pause(3*time.Second, 6*time.Second)
			stop()
		},
	}
	trial := beginTrial(c.User, 4, working("etl"))
	for range *rounds {
		for _, i := range d.Perm(len(faults)) {
			c.AwaitLines("trace", len(c.Lines("trace"))+8) // The cluster has recovered from the last fault.
			faults[i](d.IntN(3))
		}
	}
	c.AwaitLines("trace", len(c.Lines("trace"))+8)
	trial.pause()
	trial.awaitDrained()
	require.Empty(t, trial.check())
}

// fireMany has each server in turn fail under jobs whose first run never ends, so that each later slot is a record.
func fireMany(u *rotatest.User, jobs int) (broken []string) {
	c, d := u.StartCluster(3), newDice()
	trial := beginTrial(c.User, jobs, func(int) string {
		return "tags: [jobs]\nschedule: '* * * * * *'\noverlap: skip\nsteps: {a: {wait: {for: 1d}}}"
	})
	for _, s := range c.Servers {
		d.pause(time.Second, 3*time.Second)
		d.freeze(s.Process, 3*time.Second, 5*time.Second)
		d.pause(time.Second, 2*time.Second)
		s.Kill()
		s.Start()
	}
	trial.pause()
	return trial.check()
}

func TestThreeServersFireTwoHundredJobsOncePerSlot(t *testing.T) {
	require.Empty(t, fireMany(newUser(t), 200))
}

// This build trusts its own memory of a cursor, as a scheduler does that relies on its lease, and has no unique index to stop it.
var withoutGuard = map[string][][2]string{
	"scheduler/fire.go": {
		{"	if err != nil || !cursor.Active {", "	if known, ok := believed.Load(ref); ok && cursor.Active {\nc := known.(model.Cursor)\nc.Revision = cursor.Revision\ncursor = c\n}\nif err != nil || !cursor.Active {"},
		{"	swapped, err := tx.SwapCursor(cursor)", "believed.Store(triggerRef{cursor.DAG, cursor.TriggerKey}, *cursor)\nswapped, err := tx.SwapCursor(cursor)"},
		{"func swap(", "var believed sync.Map\n\nfunc swap("},
		{`	"time"`, `	"sync"` + "\n" + `	"time"`},
	},
	"internal/store/runs.go":                      {{" ON CONFLICT (dag, trigger_key, scheduled_at) WHERE trigger_key <> '' DO NOTHING", ""}},
	"internal/store/migrations/00001_initial.sql": {{"CREATE UNIQUE INDEX runs_slot", "CREATE INDEX runs_slot"}},
}

func TestTheCheckerFailsWhenTheFiringGuardIsRemoved(t *testing.T) {
	rotatest.Program(t, "temporal")
	u := newUser(t)
	overlay := map[string]string{}
	for name, edits := range withoutGuard {
		path := filepath.Join(rotatest.Root(), name)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		text := string(content)
		for _, edit := range edits {
			require.Equal(t, 1, strings.Count(text, edit[0]), "%s no longer has: %s", name, edit[0])
			text = strings.Replace(text, edit[0], edit[1], 1)
		}
		overlay[path] = u.Write(filepath.Join("overlay", name), text)
	}
	description, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	require.NoError(t, err)
	u.Binary, err = rotatest.Build(rotatest.Root(), "./cmd/rota", "rota-unguarded", "-overlay", u.Write("overlay.json", string(description)))
	require.NoError(t, err)
	require.Regexp(t, `has [2-9] accounts of its slot`, strings.Join(fireMany(u, 20), "\n"))
}
