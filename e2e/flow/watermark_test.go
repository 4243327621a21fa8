package flow_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

func incremental(params string) string {
	return fmt.Sprintf(`
params: %s
steps:
  skipped: {if: "false", env: {N: "${{ run.last_outputs.mark }}"}, run: "false"}
  load: {env: {N: "${{ run.last_outputs.mark ?? 0 }}"}, run: 'echo mark=$((N + 1)) > $ROTA_OUTPUT'}
outputs: {mark: "${{ steps.load.outputs.mark }}"}
`, params)
}

func markOf(s *rotatest.Server, args ...string) string {
	s.T.Helper()
	return model.Text(s.Await(s.Rota(append([]string{"trigger", "inc"}, args...)...), model.Succeeded).Outputs["mark"])
}

func TestAWatermarkIsNeitherAdvancedNorResetByOtherParameters(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	unsaid := incremental("{table: orders, file: a.csv}")
	for _, command := range []string{"validate", "apply"} {
		result := s.Try(command, s.Write("inc.yaml", unsaid))
		require.Zero(t, result.Code)
		require.Regexp(t, `inc.yaml:2:10: warning: .* "table" .*separates: true`, result.Stderr)
	}
	request, err := json.Marshal(protocol.ApplyRequest{Files: []protocol.File{{Path: s.Path("inc.yaml"), Source: unsaid}}})
	require.NoError(t, err)
	_, reply := s.API("POST", "/definitions", string(request))
	require.Contains(t, reply, `"warnings"`)

	require.Equal(t, "1", markOf(s))
	scratch := s.Rota("trigger", "inc", "-p", "table=scratch")
	run := s.Await(scratch, model.Failed)
	require.Regexp(t, `step load failed: .*"table" .separates: true`, run.Reason)
	require.Equal(t, model.Skipped, run.Step("skipped").State)

	s.Apply("inc", incremental("{table: {default: orders, separates: true}, file: {default: a.csv, separates: false}}"))
	require.Empty(t, s.Try("validate", "inc.yaml").Stderr)
	s.Rota("retry", scratch)
	require.Equal(t, "1", model.Text(s.Await(scratch, model.Succeeded).Outputs["mark"]))
	require.Equal(t, "2", markOf(s, "-p", "table=scratch"))
	require.Equal(t, "2", markOf(s, "-p", "file=b.csv"))
	require.Equal(t, "3", markOf(s))
}

func TestRetentionKeepsEachWatermark(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--retention", "1s")
	s.Apply("inc", incremental("{table: {default: orders, separates: true}}"))
	for _, table := range []string{"orders", "orders", "scratch", "scratch"} {
		markOf(s, "-p", "table="+table)
	}
	rotatest.Eventually(t, "one run of each table is left", func() bool { return len(s.Runs("inc")) == 2 })
	require.Equal(t, "3", markOf(s))
}

func TestAChildIsGivenTheWatermarkThatItsParentStartedFrom(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("report", "params: {since: {}}\nsteps: {a: {run: echo $PARAM_SINCE >> since}}")
	s.Apply("inc", incremental("{}")+`children: [{dag: report, params: {since: "${{ run.last_outputs.mark ?? 0 }}"}}]`)
	markOf(s)
	markOf(s)
	require.Equal(t, []string{"0", "1"}, s.AwaitLines("since", 2))
}
