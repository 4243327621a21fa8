package cluster_test

import (
	"bytes"
	"crypto/rand"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/store/testdb"
)

const ticking = "schedule: '* * * * * *'\noverlap: skip\nsteps: {a: {run: 'echo $ROTA_SCHEDULED_AT >> $WORK/ticks'}}"

func awaitTicks(u *rotatest.User) { u.AwaitLines("ticks", len(u.Lines("ticks"))+3) }

func awaitLog(t *testing.T, s *rotatest.Server, text string) {
	rotatest.Eventually(t, "the log says: "+text, func() bool { return strings.Contains(s.Output(), text) })
}

func clusterOn(t *testing.T, database string, servers int) *rotatest.Cluster {
	u := rotatest.NewUser(t).With("ROTA_SECRETS_KEY=" + rand.Text())
	return u.StartClusterOn(&rotatest.Service{Address: database}, rotatest.StartTemporal(t), servers)
}

func TestAServerFindsTheHostThatTakesWrites(t *testing.T) {
	t.Parallel()
	primary := rotatest.StartPostgres(t)
	standby := primary.StartStandby()
	c := clusterOn(t, strings.Replace(primary.Address, primary.Host(), standby.Host()+","+primary.Host(), 1), 1)
	s := c.Servers[0]
	c.Apply("tick", ticking)
	awaitTicks(c.User)

	primary.Set("default_transaction_read_only", "on") // Its sessions stay open.
	awaitHealth(s, "the database is read-only")
	primary.Signal(syscall.SIGQUIT)
	primary.Wait()
	awaitHealth(s, "the database is read-only")
	awaitLog(t, s, standby.Host()+": the database is read-only")

	standby.Promote()
	awaitHealth(s, "ok")
	awaitTicks(c.User)
}

func TestASilentConnectionIsReplacedAndAnUnansweredCommitIsCalledThat(t *testing.T) {
	t.Parallel()
	network, database := rotatest.Network(t, testdb.Postgres(t), 2*time.Millisecond)
	c := clusterOn(t, database, 1)
	c.Apply("tick", ticking)
	c.Apply("pay", "overlap: allow\nsteps: {a: {run: 'echo paid >> $WORK/paid'}}")
	awaitTicks(c.User)

	silenced := time.Now()
	network.Silence()
	awaitHealth(c.Servers[0], "ok")
	t.Logf("it wrote again after %s", time.Since(silenced).Round(100*time.Millisecond))
	awaitTicks(c.User)
	awaitLog(t, c.Servers[0], "the connection to the database went silent")

	network.LoseReplies(func(request []byte) bool { return bytes.Contains(request, []byte("'triggered'")) })
	require.Contains(t, c.Fails("trigger", "pay"), "may or may not have been made")
	c.AwaitLines("paid", 1)
	require.Len(t, c.Runs("pay"), 1)
}

func TestAClusterStartsAndWorksThroughPgBouncer(t *testing.T) {
	t.Parallel()
	pooled := testdb.PgBouncer(t, testdb.Postgres(t))
	c := clusterOn(t, pooled, 2)
	c.Apply("tick", ticking)
	c.Typing(pooled).Rota("secret", "set", "DB")
	c.Apply("ask", `steps: {a: {for_each: "${{ 1..10 }}", uses: sql, with: {db: "${{ secrets.DB }}", transaction: false,
  query: "SELECT :n::int WHERE now() > :since", args: {n: "${{ item }}", since: "2020-01-01T00:00:00Z"}, expect: "> 0"}}}`)
	c.Rota("trigger", "ask", "--wait")
	awaitTicks(c.User)
	for _, s := range c.Servers {
		awaitHealth(s, "ok")
		require.NotContains(t, s.Output(), "pq:")
	}
}
