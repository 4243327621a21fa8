package scheduler

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

func days(from, to string) protocol.BackfillRequest {
	return protocol.BackfillRequest{From: "2027-" + from, To: "2027-" + to}
}

func redo(from, to string) protocol.BackfillRequest {
	request := days(from, to)
	request.Rerun, request.Downstream = true, true
	return request
}

// warehouse has run for four dates: job, its child, and followers by after and by wait.
func warehouse(t *testing.T) *world {
	w := setup(t, "10:00")
	w.defineAs("erp", "")
	w.defineAs("child", "")
	w.define(nightly + "children: [child]")
	w.defineAs("mart", "after: [job, erp]")
	w.defineAs("report", "schedule: '0 9 * * *'\nsteps: {a: {wait: {dag: child}}, b: {wait: {dag: mart}}}")
	w.defineAs("all", "after: [job, report]")
	for _, name := range []string{"erp", "job", "report"} {
		w.backfillOf(name, days("02-01", "02-04"))
		w.runAll()
	}
	require.Len(t, w.runs(), 6*4)
	return w
}

func (w *world) statesOf(backfill string) map[model.State]int {
	states, err := w.read().BackfillStates(backfill)
	require.NoError(w.t, err)
	return states
}

func TestABackfillRedoesAllThatFollowsOnceAndInOrder(t *testing.T) {
	w := warehouse(t)
	id := w.backfill(redo("02-02", "02-03"))
	require.Equal(t, map[model.State]int{model.Queued: 10}, w.statesOf(id))
	w.restart()
	order := w.runAll()
	require.Len(t, order, 10)
	for _, date := range []string{" 02-02", " 02-03"} {
		for _, pair := range [][2]string{{"job", "child"}, {"job", "mart"}, {"child", "report"}, {"mart", "report"}, {"report", "all"}} {
			require.Contains(t, order[slices.Index(order, pair[0]+date):], pair[1]+date)
		}
	}
	require.Equal(t, map[model.State]int{model.Succeeded: 10}, w.statesOf(id))
}

func TestNoFollowerStartsBeforeWhatItNeeds(t *testing.T) {
	w := warehouse(t)
	w.backfill(redo("02-02", "02-02"))
	for _, want := range [][]string{{"job"}, {"child", "mart"}, {"report"}, {"all"}, nil} {
		w.recheck()
		require.ElementsMatch(t, want, describe(w.admitted(), func(run model.Run) string { return run.DAG }))
		for _, run := range w.admitted() {
			w.finish(run, model.Succeeded)
		}
	}
}

func TestWhatFollowsAFailureInABackfillIsSkippedAndNotRunOnOldData(t *testing.T) {
	w := warehouse(t)
	id := w.backfill(redo("02-02", "02-03"))
	order := w.runAll("child 02-02")
	require.NotContains(t, order, "report 02-02")
	require.NotContains(t, order, "all 02-02")
	require.Equal(t, map[model.State]int{model.Succeeded: 7, model.Failed: 1, model.Skipped: 2}, w.statesOf(id))

	request := days("02-01", "02-04")
	request.Failed, request.Downstream = true, true
	w.backfillOf("child", request)
	w.requireRuns("child 02-02", "report 02-02", "all 02-02")
}

func TestABackfillIsHeldAndCancelledWithAllThatIsDownstream(t *testing.T) {
	w := warehouse(t)
	id := w.backfill(redo("02-01", "02-04"))
	hold := func(by string) { w.update(func(tx *store.Tx) error { return w.HoldBackfill(tx, id, by) }) }
	hold("ann")
	w.requireRuns("job 02-01")
	hold("")
	require.Len(t, w.admitted(), 3)
	require.NoError(t, w.CancelBackfill(t.Context(), id, "cancelled by ann", nil))
	w.requireRuns()
	require.Equal(t, map[model.State]int{model.Succeeded: 1, model.Cancelled: 19}, w.statesOf(id))
}

func TestOtherDatesAreRedoneIfTheyCountedTheSlots(t *testing.T) {
	for name, c := range map[string]struct {
		job, follower string
		want          []string
	}{
		"yesterday":   {nightly, `steps: {a: {wait: {dag: job, date: "${{ addDays(run.date, -1) }}"}}}`, []string{"02-06"}},
		"an interval": {"schedule: '0 0,12 * * *'", "schedule: '0 9 * * *'\nsteps: {a: {wait: {dag: job}}}", []string{"02-05", "02-06"}},
		"a weekend":   {"schedule: '0 2 * * MON-FRI'", "schedule: '0 9 * * *'\nafter: [job]", []string{"02-05", "02-06", "02-07"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, "10:00")
			w.define(c.job)
			w.defineAs("next", c.follower)
			w.backfill(days("02-01", "02-10"))
			w.backfillOf("next", days("02-03", "02-09"))
			w.runAll()
			w.backfill(redo("02-05", "02-05"))
			var dates []string
			for _, ran := range w.runAll() {
				if ran[:4] == "next" {
					dates = append(dates, ran[5:])
				}
			}
			require.Equal(t, c.want, dates)
		})
	}
}

func TestAFollowerThatStillWaitsIsNotDoubledAndAPausedOneIsNotRun(t *testing.T) {
	w := setup(t, "10:00")
	w.defineAs("crm", nightly)
	w.defineAs("waits", "steps: {a: {wait: {dag: crm}}}")
	w.define("after: [crm]")
	w.pause()
	waiting := w.trigger("waits", "2027-02-01")
	w.claim(waiting)
	plan, err := w.plan("crm", redo("02-01", "02-01"))
	require.NoError(t, err)
	var verdicts []string
	for _, slot := range plan.Preview().Slots {
		verdicts = append(verdicts, slot.DAG+" "+slot.Verdict())
	}
	require.Equal(t, []string{"crm would run", "job passed over: the DAG is paused",
		"waits passed over: run " + waiting.ID + " is running, and will have the new data"}, verdicts)
	require.Len(t, plan.Preview().Notes, 1)
}

func TestABackfillOfAFollowerWaitsForItsUpstreams(t *testing.T) {
	w := setup(t, "10:00")
	w.defineAs("crm", "schedule: '0 2 * * MON-FRI'")
	w.backfillOf("crm", days("02-05", "02-09"))
	w.runAll("crm 02-08")
	w.define("after: [crm]")
	id := w.backfill(days("02-05", "02-09"))
	w.requireRuns("job 02-05", "job 02-09")
	w.succeed("crm", "2027-02-08")
	w.requireRuns("job 02-08")
	require.Equal(t, map[model.State]int{model.Succeeded: 3}, w.statesOf(id))
}

func TestABackfillCanTakeTheFailedSlotsNewestFirst(t *testing.T) {
	w := setup(t, "10:00")
	w.define(nightly)
	w.backfill(days("02-01", "02-03"))
	w.runAll("job 02-01", "job 02-03")
	request := days("02-01", "02-04")
	request.Failed, request.NewestFirst, request.Parallel = true, true, 4
	started, err := w.StartBackfill(t.Context(), w.order("job", request))
	require.NoError(t, err)
	require.Equal(t, []string{"job has max_running: 1, so its runs go 1 at a time, not 4."}, started.Notes)
	w.requireRuns("job 02-03", "job 02-01")
}

func TestABackfillThatIsCutShortRunsNothing(t *testing.T) {
	failure := errors.New("the store has gone")
	for name, cutShort := range map[string]func(*world, BackfillOrder){
		"by a failure": func(w *world, order BackfillOrder) {
			_, err := w.StartBackfill(context.Background(), order)
			require.ErrorIs(t, err, failure)
		},
		"by a crash": func(w *world, order BackfillOrder) {
			backfill, err := w.takeTurn(context.Background(), order)
			require.NoError(t, err)
			plan, err := order.Plan()
			require.NoError(t, err)
			require.ErrorIs(t, w.queuePlan(context.Background(), backfill, plan, order), failure)
			w.restart()
			w.define(nightly)
			w.requireStates("queued queued")
			w.set(w.now().Add(2 * busyTerm))
			require.NoError(t, w.cancelAbandoned(context.Background()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, "10:00")
			w.define(nightly)
			order := w.order("job", days("02-01", "02-02"))
			order.Started = func(*store.Tx, model.Backfill) error { return failure }
			cutShort(w, order)
			w.requireStates("cancelled cancelled")
			w.backfill(order.Request)
			w.requireRuns("job 02-01", "job 02-02")
		})
	}
}

func TestTwoBackfillsAtOnceQueueEachSlotOnce(t *testing.T) {
	w := setup(t, "10:00")
	w.define("schedule: {every: 1h}")
	done := make(chan string)
	for range 2 {
		go func() {
			started, _ := w.StartBackfill(context.Background(), w.order("job", days("01-01", "01-31")))
			done <- started.ID
		}()
	}
	require.Contains(t, []string{<-done, <-done}, "")
	require.Len(t, w.runs(), 31*24)
}
