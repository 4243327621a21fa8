package copystep

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/activities/internal/steptest"
)

// BenchmarkMemory reports the peak resident memory of the process, which includes SQLite's, for each direction of a copy.
func BenchmarkMemory(b *testing.B) {
	for _, rows := range []int{1_000_000, 10_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			names := []string{"postgres", "parquet", "sqlite"}
			stops := []with{ordersFile(b, rows), in(steptest.NewDB(b, "postgres"), "t"), newFile(b, "t.parquet"), in(steptest.NewDB(b, "sqlite"), "t")}
			for b.Loop() {
				for i, name := range names {
					debug.FreeOSMemory()
					require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // Resets the peak.
					require.EqualValues(b, rows, must(b, stops[i], stops[i+1], replace).Rows)
					b.ReportMetric(peakMiB(b), "MiB-to-"+name)
				}
			}
		})
	}
}

func peakMiB(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(line, &kib)
	require.NoError(b, err)
	return kib / 1024
}
