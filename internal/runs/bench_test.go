package runs_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/testdb"
	"github.com/rota/rota/workflows"
)

// BenchmarkWritesOfARun makes the transactions of one-step runs with no Temporal and no step.
// They are serial, so this is the most that any number of servers can do.
func BenchmarkWritesOfARun(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { writeRuns(b, store.Config{Path: filepath.Join(b.TempDir(), "rota.db")}) })
	b.Run("postgres", func(b *testing.B) { writeRuns(b, store.Config{URL: testdb.Postgres(b)}) })
}

func writeRuns(b *testing.B, config store.Config) {
	w, ctx := setupOn(b, config, "overlap: allow\nsteps: {a: {run: x}}"), b.Context()
	_, err := w.Pulse(ctx, model.Pulse{Group: "local", Name: "w", Instance: "1", Handlers: model.Names{model.ScriptHandler}, Capacity: 1000})
	require.NoError(b, err)
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(next *testing.PB) {
		for next.Next() {
			ref := w.trigger()
			w.end(w.plan(ref).Begun["a"].Attempt.Task, model.Succeeded)
			closed, err := w.Close(ctx, workflows.Batch{RunRef: ref})
			require.NoError(b, err)
			require.Equal(b, model.Succeeded, closed.State)
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
}
