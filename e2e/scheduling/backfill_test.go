package scheduling_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

func backfill(name string, flags ...string) []string {
	return append([]string{"backfill", name, "--from", "2026-06-01", "--to", date}, flags...)
}

func TestACorrectedSourceIsRedoneDownstreamOnceAndInOrder(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Write("source", "1")
	s.Apply("stage", `params: {value: {}}
steps: {a: {run: 'echo "$PARAM_VALUE" > "$WORK/stage-$ROTA_DATE"'}}`)
	s.Apply("load", `children: [{dag: stage, params: {value: "${{ steps.a.outputs.value }}"}}]
steps: {a: {run: 'echo "value=$(cat "$WORK/source")" >> "$ROTA_OUTPUT"'}}`)
	s.Apply("mart", `after: [load, stage]
steps: {a: {run: '[ ! -e "$WORK/broken-$ROTA_DATE" ]; cp "$WORK/stage-$ROTA_DATE" "$WORK/mart-$ROTA_DATE"'}}`)
	s.Apply("report", `
steps:
  a: {wait: {dag: mart}}
  b: {needs: a, run: 'echo "$ROTA_DATE $(cat "$WORK/mart-$ROTA_DATE")" >> "$WORK/reports"'}`)
	s.Rota(backfill("load")...)
	s.Rota(backfill("report", "--wait")...)

	s.Write("source", "2")
	preview := s.Try(backfill("load", "--rerun", "--downstream", "--parallel", "2", "--dry-run")...)
	require.Regexp(t, `mart +2026-06-02 .* would run after load, stage`, preview.Stdout)
	require.Contains(t, preview.Stderr, "load has max_running: 1, so its runs go 1 at a time, not 2")
	redone := s.Try(backfill("load", "--rerun", "--downstream")...)
	require.Contains(t, redone.Stderr, "Queued 8 runs: 2 of load, 2 of stage, 2 of mart, 2 of report.")
	s.Kill()
	s.Start()
	awaitOutput(s, "8 of 8", "show", strings.TrimSpace(redone.Stdout))
	// The kill may have caught a script, which is then lost.
	for _, name := range []string{"load", "stage", "mart", "report"} {
		s.Rota(backfill(name, "--failed", "--downstream", "--wait")...)
	}
	require.Equal(t, []string{"2026-06-01 1", date + " 1"}, s.Lines("reports")[:2])
	require.ElementsMatch(t, []string{"2026-06-01 2", date + " 2"}, s.Lines("reports")[2:])

	s.Write("source", "3")
	s.Write("broken-"+date, "")
	require.Contains(t, s.Fails(backfill("load", "--rerun", "--downstream", "--wait")...), "8 of 8: 1 failed, 1 skipped, 6 succeeded")
	require.Equal(t, []string{"2026-06-01 3"}, s.Lines("reports")[4:])
	require.Contains(t, s.Runs("report")[0].Reason, s.Runs("mart")[0].ID+", which it follows")
}

func TestALimitedOperatorCannotBackfillIntoOtherGroups(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("load", "defaults: {group: etl}\n"+instant)
	s.Apply("payroll", "after: load\ndefaults: {group: hr}\n"+instant)
	operator := s.As("ann", "--role", "operator", "--group", "etl")
	refusal := operator.Fails(backfill("load", "--downstream", "--dry-run")...)
	require.Contains(t, refusal, "leads outside the groups of ann")
	require.NotContains(t, refusal, "payroll")
	require.Contains(t, operator.Fails("cancel", s.Rota(backfill("load", "--downstream")...)), "outside the groups")
}

func TestABackfillIsHeldReleasedAndRunAgainForWhatFailed(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("load", `steps: {a: {run: 'echo $ROTA_DATE >> "$WORK/days"; `+rotatest.UntilFile("go")+`; [ $ROTA_DATE = `+date+` -o -e "$WORK/mended" ]'}}`)
	id := s.Rota(backfill("load", "--newest-first")...)
	s.AwaitLines("days", 1)
	s.Rota("hold", id)
	s.Write("go", "")
	awaitOutput(s, "1 queued, 1 succeeded; held by admin", "show", id)
	s.Rota("trigger", "load", "--date", date, "--wait")
	require.Equal(t, 1, rotatest.JSON[protocol.BackfillView](s.User, "show", id).States[model.Queued])
	s.Rota("release", id)
	awaitOutput(s, "1 failed, 1 succeeded", "show", id)
	require.Contains(t, s.Fails("hold", id), "no runs left to start")

	s.Write("mended", "")
	s.Rota(backfill("load", "--failed", "--wait")...)
	require.Equal(t, []string{date, date, "2026-06-01", "2026-06-01"}, s.Lines("days"))
}

func TestABackfillRunThatOnlyWaitsLetsALiveRunStartAndThenWaitsForIt(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("load", `
overlap: skip
steps:
  before: {run: '`+rotatest.UntilFile("begin")+`'}
  arrive: {wait: {event: file, key: "${{ run.date }}"}}
  load: {needs: [before, arrive], run: 'echo $ROTA_DATE >> "$WORK/days"; `+rotatest.UntilFile("end")+`'}`)
	s.Rota(backfill("load")...)
	old := s.Runs("load")[1].ID
	s.AwaitStep(old, "arrive", model.Waiting)
	s.Rota("event", "file", "--key", "2026-07-01")
	live := s.Rota("trigger", "load", "--date", "2026-07-01")
	require.Contains(t, s.Show(live).Reason, "waiting for an earlier run")

	s.Write("begin", "")
	s.AwaitLines("days", 1)
	s.Rota("event", "file", "--key", "2026-06-01")
	require.Contains(t, s.AwaitStep(old, "load", model.Waiting).Reason, "the run that took its place")
	s.Write("end", "")
	s.Await(old, model.Succeeded)
	require.Equal(t, []string{"2026-07-01", "2026-06-01"}, s.Lines("days"))
}
