// Package healthy_test runs many steps with a saturated CPU or slow syncs, and wants none of them lost.
package healthy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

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
