package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestTheConsoleShowsWhatADAGLacksAndSteersABackfillDownstream(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("crm", "steps: {file: {wait: {event: file}}}\noutputs: {rows: '${{ steps.file.outputs.rows }}'}")
	s.Apply("mart", "after: crm\nsteps: {a: {wait: {for: 1ms}}}")
	v := visitorAs(t, s, s.User)
	v.get("/dags").is(t, http.StatusOK, "after crm", "lacks crm for")
	v.get("/dags/mart").is(t, http.StatusOK, "What it lacks", "that date is missing", "is followed by")

	form := []string{"from", "2026-06-01", "to", "2026-06-01", "downstream", "on", "newest_first", "on", "do"}
	v.post("/dags/crm/backfill", append(form, "preview")...).is(t, http.StatusOK, "2 runs: 1 of crm, 1 of mart", "would run after crm")
	v.post("/dags/crm/backfill", append(form, "start")...).is(t, http.StatusOK, "Hold")
	run := s.Runs("crm")[0]
	v.post("/backfills/"+run.Backfill+"/hold").is(t, http.StatusOK, "held by admin", "Release")

	s.AwaitStep(run.ID, "file", model.Waiting)
	v.get("/runs/"+run.ID+"?step=file").is(t, http.StatusOK, "Mark done")
	v.post("/runs/"+run.ID+"/done", "step", "file", "reason", "came by mail", "outputs", "rows=12\r\n\r\n").is(t, http.StatusOK)
	require.Equal(t, model.Params{"rows": "12"}, s.Await(run.ID, model.Succeeded).Outputs.Params())
	require.Equal(t, model.Queued, s.Runs("mart")[0].State)
	v.post("/backfills/"+run.Backfill+"/release").is(t, http.StatusOK)
	s.Await(s.Runs("mart")[0].ID, model.Succeeded)
}
