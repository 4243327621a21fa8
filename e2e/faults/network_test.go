package faults_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// silence returns once each of the servers has said that its connections to PostgreSQL went silent.
func silence(c *rotatest.Cluster, servers ...int) {
	said := func(i int) int { return strings.Count(c.Servers[i].Output(), "dropping a connection") }
	before := map[int]int{}
	for _, i := range servers {
		before[i] = said(i)
		c.Networks[i].Silence()
	}
	for _, i := range servers {
		rotatest.Eventually(c.T, "the server notices the silence", func() bool { return said(i) > before[i] })
	}
}

// loseCommits breaks the connection of one commit in so many, once PostgreSQL has made it. stop says how many that was.
func loseCommits(c *rotatest.Cluster, oneIn int64) (stop func() (lost int64)) {
	var commits atomic.Int64
	for _, network := range c.Networks {
		network.LoseReplies(func(request []byte) bool {
			return bytes.Contains(request, []byte(";COMMIT;")) && commits.Add(1)%oneIn == 0
		})
	}
	return func() int64 {
		for _, network := range c.Networks {
			network.LoseReplies(nil)
		}
		return commits.Load() / oneIn
	}
}

const note = `run: 'echo "$ROTA_RUN_ID $ROTA_STEP $ROTA_ITEM" >> "$WORK/ran"'`

// These have each sort of step, and of a run's start.
var flow = map[string]string{
	"main": `
events: [begin]
overlap: allow
defaults: {group: etl}
steps:
  items: {for_each: [1, 2, 3], pool: two, ` + note + `}
  call: {needs: items, call: called}
  file: {needs: call, wait: {file: "${{ event.file }}", stable_for: 0s}}
  event: {needs: file, wait: {event: go, key: "${{ event.key }}"}}
  last: {needs: event, group: local, ` + note + `}
children: [child]`,
	"called": "overlap: allow\nsteps: {a: {group: etl, " + note + "}}",
	"child":  "overlap: allow\nsteps: {a: {" + note + "}}",
}

// No process is at fault, so nothing may fail either.
func TestCommitsWhoseRepliesAreLostDoubleAndLoseNothing(t *testing.T) {
	t.Parallel()
	rotatest.Program(t, "flock")
	c := newUser(t).StartCluster(3)
	for i, name := range []string{"a", "b", "c"} {
		rotatest.AwaitWorker(via(c, i).WorkerCommand("etl", name)())
	}
	for name, source := range flow {
		c.Write("jobs/"+name+".yaml", source)
	}
	trial, file := beginTrial(c.User, 2, working("etl")), c.Write("file", "")
	stop, chains := loseCommits(c, 11), 6**rounds
	send := func(i int, args ...string) {
		rotatest.Eventually(t, "the event is taken", func() bool {
			result := via(c, i).Try(append([]string{"event", "--key", fmt.Sprint(i)}, args...)...)
			require.NotContains(t, result.Stderr, "could not do that: the database was lost")
			return result.Code == 0
		})
	}
	for i := range chains {
		send(i, "begin", "--payload", fmt.Sprintf(`{"key": "%d", "file": %q}`, i, file))
		c.AwaitLines("ran", 3*i+1)
		send(i, "go")
	}
	c.AwaitLines("ran", 6*chains)
	trial.pause()
	t.Logf("%d replies were lost", stop())
	trial.awaitDrained()

	require.Empty(t, trial.check())
	require.Equal(t, "[]", c.Rota("runs", "--state", "failed", "--json"))
	require.NotRegexp(t, `retried [2-9]`, c.Read("trace"))
	require.Len(t, c.Lines("ran"), 6*chains)
	for name := range flow {
		runs := c.Runs(name)
		require.Len(t, runs, chains, name)
		for _, run := range runs {
			require.Equal(t, model.Succeeded, run.State, run.ID)
		}
	}
}
