package scheduler

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

const nightly = "schedule: \"0 2 * * *\"\n"

func (w *world) plan(name string, request protocol.BackfillRequest) (BackfillPlan, error) {
	live, err := w.catalog.Live(w.read(), dag.KindDAG, name)
	require.NoError(w.t, err)
	return w.PlanBackfill(w.read(), live.Version, request)
}

func (w *world) preview(request protocol.BackfillRequest) ([]protocol.BackfillSlot, error) {
	plan, err := w.plan("job", request)
	return plan.Preview().Slots, err
}

func (w *world) order(name string, request protocol.BackfillRequest) BackfillOrder {
	return BackfillOrder{
		DAG: name, By: "ann", Request: request,
		Plan:    func() (BackfillPlan, error) { return w.plan(name, request) },
		Started: func(*store.Tx, model.Backfill) error { return nil },
	}
}

func (w *world) backfill(request protocol.BackfillRequest) string {
	return w.backfillOf("job", request)
}

func (w *world) backfillOf(name string, request protocol.BackfillRequest) (id string) {
	started, err := w.StartBackfill(context.Background(), w.order(name, request))
	require.NoError(w.t, err)
	return started.ID
}

func TestAPreviewSaysWhichSlotsArePassedOverAndAddsNothing(t *testing.T) {
	w := setup(t, "10:00")
	w.define(nightly + "overlap: allow")
	succeeded, failed, open := w.trigger("job", "2027-02-26"), w.trigger("job", "2027-02-27"), w.trigger("job", "2027-02-28")
	w.end(succeeded, model.Succeeded)
	w.end(failed, model.Failed)

	for rerun, first := range map[bool]string{false: "run " + succeeded.ID + " has succeeded", true: ""} {
		plan, err := w.preview(protocol.BackfillRequest{From: "2027-02-26", To: "2027-03-02", Rerun: rerun})
		require.NoError(t, err)
		var reasons []string
		for _, slot := range plan {
			reasons = append(reasons, slot.PassedOver)
		}
		require.Equal(t, []string{first, "", "run " + open.ID + " is queued", "", "it is not due yet"}, reasons)
	}
	require.Len(t, w.runs(), 3)
}

func TestABadBackfillIsRefused(t *testing.T) {
	w := setup(t, "10:00")
	w.define("schedule: {every: 1m}")
	for want, request := range map[string]protocol.BackfillRequest{
		"is not a date":       {From: "yesterday", To: "2027-02-01"},
		"is before the first": {From: "2027-02-02", To: "2027-02-01"},
		"over 10000 slots":    {From: "1999-01-01", To: "2027-02-01"},
		"one slot at a time":  {From: "2027-02-01", To: "2027-02-01", InOrder: true, Parallel: 2},
		"unknown parameter":   {From: "2027-02-01", To: "2027-02-01", Params: model.Params{"x": "1"}},
	} {
		_, err := w.preview(request)
		require.ErrorIs(t, err, model.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
}

func TestARunOfOneTriggerDoesNotStandForAnothers(t *testing.T) {
	w := setup(t, "10:00")
	w.define(`params: {region: eu}
schedule: [{cron: "0 2 * * *", params: {region: us}}, {cron: "0 2 * * *"}]`)
	w.end(w.trigger("job", "2027-02-01"), model.Succeeded)
	w.backfill(protocol.BackfillRequest{From: "2027-02-01", To: "2027-02-01"})
	require.Equal(t, []string{"us", "eu"}, describe(w.runs(), func(run model.Run) string { return run.Params["region"] }))
}

func TestABackfillKeepsToItsLimitThroughARestart(t *testing.T) {
	w := setup(t, "10:00")
	w.define(nightly + "overlap: allow\nmax_queued: 1")
	w.backfill(protocol.BackfillRequest{From: "2027-02-01", To: "2027-02-04", Parallel: 2})
	w.requireStates("admitted admitted queued queued")
	w.restart()
	w.end(w.runs()[1], model.Failed)
	w.requireStates("admitted failed admitted queued")
	w.drain()
	w.backfill(protocol.BackfillRequest{From: "2027-02-01", To: "2027-02-04"})
	w.requireStates("succeeded failed admitted succeeded succeeded")
	require.Equal(t, "02-01 02:00", short(w.admitted()[0].IntervalStart.Time))
}

func TestABackfillInOrderStopsAfterTheFirstRunThatDoesNotSucceed(t *testing.T) {
	w := setup(t, "10:00")
	w.define("overlap: allow")
	w.backfill(protocol.BackfillRequest{From: "2027-02-01", To: "2027-02-05", InOrder: true})
	runs := w.runs()
	w.cancel(runs[3])
	w.requireStates("admitted queued queued cancelled skipped")
	w.end(runs[0], model.Succeeded)
	w.end(runs[1], model.Failed)
	w.requireStates("succeeded failed skipped cancelled skipped")
	require.Contains(t, w.runs()[2].Reason, "2027-02-02T00:00:00Z did not succeed")
}

func TestAScheduledRunGoesBeforeTheRestOfABackfill(t *testing.T) {
	for _, overlap := range []string{"queue", "skip", "replace"} {
		t.Run(overlap, func(t *testing.T) {
			w := setup(t, "01:00")
			w.define(nightly + "overlap: " + overlap)
			w.backfill(protocol.BackfillRequest{From: "2027-02-01", To: "2027-02-02", Parallel: 5})
			w.jump("02:00")
			w.requireStates("admitted queued queued")
			w.end(w.admitted()[0], model.Succeeded)
			w.requireStates("succeeded queued admitted")
		})
	}
}

func TestABackfillIsCancelledAsOne(t *testing.T) {
	w := setup(t, "10:00")
	w.define(nightly + "overlap: allow")
	backfill := w.backfill(protocol.BackfillRequest{From: "2027-02-01", To: "2027-02-04", Parallel: 2})
	w.backfill(protocol.BackfillRequest{From: "2027-02-05", To: "2027-02-06"})
	w.claim(w.runs()[0])
	require.NoError(t, w.CancelBackfill(t.Context(), backfill, "cancelled by ann", nil))
	require.Equal(t, "stopping: cancelled by ann", w.runs()[0].Reason)
	w.end(w.runs()[0], model.Cancelled)
	w.requireStates("cancelled cancelled cancelled cancelled admitted queued")
}
