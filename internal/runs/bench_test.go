package runs_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest/netproxy"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/testdb"
	"github.com/rota/rota/workflows"
)

// BenchmarkWritesOfARun makes the transactions of one-step runs of one DAG, with no Temporal and no step.
func BenchmarkWritesOfARun(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { writeRuns(b, store.Config{Path: filepath.Join(b.TempDir(), "rota.db")}, 1, 1) })
	b.Run("postgres", func(b *testing.B) { writeRuns(b, store.Config{URL: testdb.Postgres(b)}, 1, 1) })
}

// BenchmarkWritesFromAfar does the same for many DAGs, with PostgreSQL 10 ms away. All go to one worker.
func BenchmarkWritesFromAfar(b *testing.B) {
	for _, servers := range []int{1, 3} {
		b.Run(fmt.Sprint("servers=", servers), func(b *testing.B) {
			proxy, url, err := netproxy.StartFor(testdb.Postgres(b), 10*time.Millisecond)
			require.NoError(b, err)
			b.Cleanup(proxy.Close)
			writeRuns(b, store.Config{URL: url}, servers, 50)
		})
	}
}

func writeRuns(b *testing.B, config store.Config, servers, dags int) {
	const clientsOfAServer = 32
	var all []world
	for range servers {
		all = append(all, serverOn(b, config))
	}
	for i := range dags {
		all[0].define("dag", fmt.Sprint("job", i), "overlap: allow\nsteps: {a: {run: x}}")
	}
	_, err := all[0].Pulse(b.Context(), model.Pulse{Group: "local", Name: "w", Instance: "1", Handlers: model.Names{model.ScriptHandler}, Capacity: 1000})
	require.NoError(b, err)
	var clients, started atomic.Int64
	b.SetParallelism(max(servers*clientsOfAServer/runtime.GOMAXPROCS(0), 1))
	b.ResetTimer()
	b.RunParallel(func(next *testing.PB) {
		for w := all[int(clients.Add(1))%servers]; next.Next(); {
			ref := w.triggerOf(fmt.Sprint("job", int(started.Add(1))%dags))
			ticket := ticketFor(w.plan(ref).Begun["a"].Attempt.Task, "n")
			ticket.Run = ref.Run
			require.NoError(b, w.begin(ticket))
			require.NoError(b, w.report(model.Report{Ticket: ticket, Outcome: &model.Outcome{State: model.Succeeded}}))
			closed, err := w.Close(b.Context(), workflows.Batch{RunRef: ref})
			require.NoError(b, err)
			require.Equal(b, model.Succeeded, closed.State)
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
}
