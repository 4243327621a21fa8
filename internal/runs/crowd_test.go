package runs_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/e2e/rotatest/netproxy"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/testdb"
	"github.com/rota/rota/workflows"
)

// A crowd plays the workflows of more runs than a worker has places for. Each asks again only when it is woken.
type crowd struct {
	servers []world
	woken   sync.Map // A channel for each run.
	// running counts the attempts between their claims and their reports.
	running, most atomic.Int32
}

func (c *crowd) wakeups(run string) chan struct{} {
	woken, _ := c.woken.LoadOrStore(run, make(chan struct{}, 1))
	return woken.(chan struct{})
}

func (c *crowd) deliverWakeups(ctx context.Context) {
	for db := c.servers[0].Store; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		wakeups, _ := db.Read(ctx).Wakeups(1000)
		var ids []int64
		for _, wakeup := range wakeups {
			if ids = append(ids, wakeup.ID); len(c.wakeups(wakeup.RunID)) == 0 {
				c.wakeups(wakeup.RunID) <- struct{}{}
			}
		}
		_ = db.Update(ctx, func(tx *store.Tx) error { return tx.DeleteWakeups(ids) })
	}
}

// play returns once all the runs have succeeded.
func (c *crowd) play(t testing.TB, refs []model.RunRef, capacity int) {
	ctx, stop := context.WithCancel(t.Context())
	var background, playing sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { c.deliverWakeups(ctx) })
	background.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			_, _ = c.servers[0].Pulse(ctx, model.Pulse{Group: "local", Name: "w", Instance: "1", Handlers: model.Names{model.ScriptHandler}, Capacity: capacity})
		}
	})
	for _, w := range c.servers {
		background.Go(func() { w.Placer.Run(ctx) })
	}
	for i, ref := range refs {
		playing.Go(func() { c.playRun(c.servers[i%len(c.servers)], ref) })
	}
	playing.Wait()
}

func (c *crowd) playRun(w world, ref model.RunRef) {
	task := w.plan(ref).Begun["a"].Attempt.Task
	for task == nil {
		select {
		case <-c.wakeups(ref.Run):
		case <-time.After(3 * time.Minute):
			assert.Fail(w.t, "it was never woken", ref.Run)
			return
		}
		task = w.place(workflows.Batch{RunRef: ref, Attempts: []workflows.AttemptRequest{{PartRef: stepA}}}).Attempts[0].Task
	}
	ticket := ticketFor(task, "n")
	ticket.Run = ref.Run
	assert.NoError(w.t, w.begin(ticket))
	for n, most := c.running.Add(1), c.most.Load(); n > most && !c.most.CompareAndSwap(most, n); {
		most = c.most.Load()
	}
	time.Sleep(10 * time.Millisecond) // The step.
	c.running.Add(-1)
	assert.NoError(w.t, w.report(model.Report{Ticket: ticket, Outcome: &model.Outcome{State: model.Succeeded}}))
	w.close(ref)
}

func TestFreedPlacesReachEveryWaitingRunAcrossServers(t *testing.T) {
	servers := newCluster(t, "")
	servers.define(dag.KindPool, "p", "kind: pool\nslots: 2")
	servers.define(dag.KindDAG, "job0", "overlap: allow\nsteps: {a: {run: x}}")
	servers.define(dag.KindDAG, "job1", "overlap: allow\nsteps: {a: {run: x, pool: p}}")
	var refs []model.RunRef
	for range 60 {
		refs = append(refs, servers.triggerOf(fmt.Sprint("job", servers.random.IntN(2))))
	}
	c := crowd{servers: servers.servers[:]}
	c.play(t, refs, 4)
	require.LessOrEqual(t, c.most.Load(), int32(4))
}

// BenchmarkAFullWorkerFromAfar has all its runs want one of 32 places at once, with PostgreSQL 10 ms away.
func BenchmarkAFullWorkerFromAfar(b *testing.B) {
	proxy, url, err := netproxy.StartFor(testdb.Postgres(b), 0)
	require.NoError(b, err)
	b.Cleanup(proxy.Close)
	w := serverOn(b, store.Config{URL: url})
	var refs []model.RunRef
	for i := range b.N {
		w.define(dag.KindDAG, fmt.Sprint("job", i), "steps: {a: {run: x}}")
		refs = append(refs, w.triggerOf(fmt.Sprint("job", i)))
	}
	proxy.SetDelay(10 * time.Millisecond)
	before := proxy.RoundTrips()
	b.ResetTimer()
	(&crowd{servers: []world{w}}).play(b, refs, 32)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
	b.ReportMetric(float64(proxy.RoundTrips()-before)/float64(b.N), "trips/run")
}
