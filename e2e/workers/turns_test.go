package workers_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestAFanOutTakesTurnsWithAnotherRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ capacity, defaults string }{"on a worker": {"1", "{}"}, "in a pool": {"64", "{pool: one}"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := rotatest.Serve(t, "--capacity", c.capacity)
			s.Apply("one", "kind: pool\nslots: 1")
			s.Apply("wide", "defaults: "+c.defaults+"\nsteps: {s: {for_each: '${{ 1..40 }}', run: 'echo wide >> order; "+rotatest.UntilFile("go")+"'}}")
			s.Apply("small", "defaults: "+c.defaults+"\nsteps: {s: {run: echo small >> order}}")
			wide := s.Rota("trigger", "wide")
			s.AwaitLines("order", 1)
			require.Contains(t, s.AwaitStep(s.Rota("trigger", "small"), "s", model.Waiting).Reason, "is full")
			s.Write("go", "")
			s.Await(wide, model.Succeeded)
			require.Equal(t, 2, slices.Index(s.AwaitLines("order", 41), "small"))
		})
	}
}
