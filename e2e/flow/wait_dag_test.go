package flow_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

const waitsForUp = "steps: {a: {wait: {dag: up}}}\noutputs: {run: '${{ steps.a.outputs.run ?? \"\" }}'}\n"

func TestAWaitForADAGGoesByTheNewestRunThatWasNotOverridden(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("up", `
schedule: "0 2 * * MON-FRI"
paused: true
params: {table: real}
steps: {a: {run: 'while [ -e hang ]; do sleep 0.05; done; [ ! -e broken ]'}}
outputs: {run: "${{ run.id }}"}`)
	s.Apply("down", waitsForUp)
	const friday, saturday = "2026-06-05", "2026-06-06"
	s.Rota("trigger", "up", "--date", friday, "-p", "table=scratch", "--wait")
	down := s.Rota("trigger", "down", "--date", saturday)
	s.AwaitReason(down, "a", `slot 2026-06-05T02:00:00Z is missing: run up-`)
	require.Equal(t, 1, rotatest.JSON[protocol.BackfillStarted](s.User, "backfill", "up", "--from", friday, "--to", friday).Runs())
	s.Await(down, model.Succeeded)

	s.Write("broken", "")
	s.Write("hang", "")
	rerun := s.Rota("trigger", "up", "--date", friday)
	down = s.Rota("trigger", "down", "--date", friday)
	s.AwaitReason(down, "a", "is open: run "+rerun)
	require.NoError(t, s.Command(t.Context(), "rm", "hang").Run())
	s.AwaitReason(down, "a", "run "+rerun+" failed")
	require.NoError(t, s.Command(t.Context(), "rm", "broken").Run())
	s.Rota("retry", rerun)
	require.Equal(t, rerun, model.Text(s.Await(down, model.Succeeded).Outputs["run"]))
}

func TestAWaitForADAGNeedsEverySlotOfItsInterval(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	up := "paused: true\nsteps: {a: {wait: {for: 1ms}}}\nschedule: "
	s.Apply("up", up+"'0 */8 * * *'")
	s.Apply("child", waitsForUp)
	s.Apply("down", "paused: true\nschedule: '0 9 * * *'\nchildren: [child]\n"+waitsForUp)
	s.Rota("trigger", "up", "--date", "2026-06-02", "--wait")
	down := s.Rota("trigger", "down", "--date", "2026-06-02")
	s.AwaitReason(down, "a", "slot 2026-06-01T16:00:00Z is missing")
	s.Rota("backfill", "up", "--from", "2026-06-01", "--to", "2026-06-01")
	s.AwaitReason(down, "a", "slot 2026-06-02T08:00:00Z is missing")

	s.Apply("up", up+"'0 0,16 * * *'")
	s.Await(s.Await(down, model.Succeeded).Children[0].ID, model.Succeeded)
	s.AwaitReason(s.Rota("trigger", "child", "--date", "2026-06-02"), "a", "slot 2026-06-02T16:00:00Z is missing")
}

func TestTheChildOfAnOverriddenRunStandsForNoDate(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("up", "params: {table: {}}\nsteps: {a: {wait: {for: 1ms}}}")
	s.Apply("parent", "params: {table: real}\nsteps: {a: {wait: {for: 1ms}}}\nchildren: [{dag: up, params: {table: '${{ params.table }}'}}]")
	s.Apply("down", waitsForUp)
	down := s.Rota("trigger", "down", "--date", "2026-06-01")
	s.Rota("trigger", "parent", "--date", "2026-06-01", "-p", "table=scratch")
	s.AwaitReason(down, "a", `overrides the parameter "table"`)
	s.Rota("trigger", "parent", "--date", "2026-06-01")
	s.Await(down, model.Succeeded)
}
