package bounds_test

import (
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// liveHeap is what the server keeps after a collection, in MB.
func liveHeap(s *rotatest.Server) int {
	var profile string
	for range 2 { // The first leaves what is in pools.
		_, profile = s.Request(http.MethodGet, "/debug/pprof/heap?gc=1&debug=1", "", "Authorization", "Bearer "+s.AdminToken())
	}
	size, err := strconv.Atoi(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(profile)[1])
	require.NoError(s.T, err)
	return size / 1e6
}

func TestOutputsAreInMemoryOnlyIfAndWhileTheyAreRead(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("wide", `
steps:
  wide: {for_each: "${{ 1..100 }}", run: 'printf "n=2\nbulk=%0250000d\n" 0 > "$ROTA_OUTPUT"'}
  little: {needs: wide, env: {READ: "${{ steps.wide.state }} ${{ sum(steps.wide.outputs.n) }}"}, run: 'echo "$READ" > "$WORK/little"'}
  pause: {needs: little, wait: {event: go}}
  all: {needs: pause, env: {READ: "${{ len(steps.wide.outputs[99].bulk) }}"}, run: 'echo "$READ" > "$WORK/all"'}`)
	const half = 12 // Of the outputs, in MB.
	before, run := liveHeap(s), s.Rota("trigger", "wide")
	require.Equal(t, []string{"succeeded 200"}, s.AwaitLines("little", 1))
	require.Less(t, liveHeap(s), before+half)

	s.Rota("event", "go")
	require.Equal(t, []string{"250000"}, s.AwaitLines("all", 1))
	s.Await(run, model.Succeeded)
	rotatest.Eventually(t, "the outputs are freed", func() bool { return liveHeap(s) < before+half })
}
