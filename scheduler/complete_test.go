package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

const (
	everyHour = "schedule: '0 * * * *'\n"
	withTable = "params: {table: real}\noverlap: allow\n"
)

var monday = Period{Date: "2027-03-01"}

func interval(from, to string) Period { return Period{at(to).Format(time.DateOnly), at(from), at(to)} }

func TestWhichSlotsCount(t *testing.T) {
	for name, test := range map[string]struct {
		schedule string
		period   Period
		want     []string
	}{
		"the one slot, though later":   {`"0 9 * * *"`, interval("02-28 02:00", "02:00"), []string{"09:00"}},
		"those of the interval":        {`"0 * * * *"`, interval("02-28 23:00", "02:00"), []string{"00:00", "01:00", "02:00"}},
		"those of the whole date":      {`"0 */12 * * *"`, monday, []string{"00:00", "12:00"}},
		"none in the interval":         {`"0 */12 * * *"`, interval("12:00", "13:00"), []string{"12:00"}},
		"an empty interval":            {`"0 */12 * * *"`, interval("12:00", "12:00"), []string{"12:00"}},
		"a weekly one":                 {`"0 9 * * FRI"`, interval("02-28 02:00", "02:00"), []string{"02-26 09:00"}},
		"the hours before a day off":   {`"0 6,12,18 * * SUN"`, interval("02-28 07:00", "07:00"), []string{"02-28 12:00", "02-28 18:00"}},
		"the date in its own zone":     {`{cron: "0 1 * * *", timezone: Asia/Shanghai}`, monday, []string{"02-28 17:00"}},
		"two triggers at one time":     {`[{cron: "0 9 * * *"}, {cron: "0 9 * * *", params: {table: b}}]`, interval("02-28 02:00", "02:00"), []string{"09:00", "09:00"}},
		"a schedule that has ended":    {`{cron: "0 9 * * *", end: 2027-02-10}`, monday, []string{"02-10 09:00"}},
		"a schedule that has to start": {`{cron: "0 9 * * *", start: 2027-04-01}`, monday, []string{"2027-03-01"}},
		"no schedule":                  {`[]`, monday, []string{"2027-03-01"}},
	} {
		t.Run(name, func(t *testing.T) {
			definition, err := dag.Parse("job.yaml", []byte(withTable+"steps: {a: {run: x}}\nschedule: "+test.schedule))
			require.NoError(t, err)
			var timetables []Timetable
			for _, trigger := range definition.DAG.Schedule {
				timetables = append(timetables, NewTimetable(trigger, nil, time.Time{}))
			}
			var got []string
			for _, n := range NewUpstream(definition.DAG, timetables).Needs(test.period, time.Time{}, 100) {
				if n.At.IsZero() {
					got = append(got, n.Date)
				} else {
					got = append(got, short(n.At))
				}
			}
			require.Equal(t, test.want, got)
		})
	}
}

func (w *world) byHand(date string, params model.Params) (run model.Run) {
	w.set(w.now().Add(time.Second))
	w.withJob(func(tx *store.Tx, live catalog.Live) error {
		added, err := w.Trigger(tx, live.Version, date, params, "ann")
		require.NoError(w.t, err)
		run = *added
		return nil
	})
	return run
}

// requireLack expects a complete DAG if want is empty.
func (w *world) requireLack(p Period, want string) {
	c, err := w.Complete(w.read(), "job", p, time.Time{})
	require.NoError(w.t, err)
	require.Equal(w.t, want == "", c.Lack == "", c.Lack)
	require.Contains(w.t, c.Lack, want)
}

// deleteAll does what retention does to the runs that have ended.
func (w *world) deleteAll() {
	for _, run := range w.runs() {
		if run.State.Ended() {
			w.update(func(tx *store.Tx) error {
				require.NoError(w.t, w.NoteDeletion(tx, run))
				return tx.DeleteRun(run)
			})
		}
	}
}

// withAndWithoutRetention gives a test something to call before each verdict.
func withAndWithoutRetention(t *testing.T, test func(w *world, lacks func(Period, string))) {
	for _, deleting := range []bool{false, true} {
		t.Run(fmt.Sprint("deleting=", deleting), func(t *testing.T) {
			w := setup(t, "00:30")
			test(w, func(p Period, want string) {
				if deleting {
					w.deleteAll()
				}
				w.requireLack(p, want)
			})
		})
	}
}

func TestTheNewestRunOfASlotDecides(t *testing.T) {
	for _, schedule := range []string{"", nightly} {
		withAndWithoutRetention(t, func(w *world, lacks func(Period, string)) {
			w.define(withTable + schedule)
			lacks(monday, "is missing")
			w.end(w.byHand(monday.Date, model.Params{"table": "scratch"}), model.Succeeded)
			w.requireLack(monday, `overrides the parameter "table"`)
			lacks(monday, "is missing")
			w.live("03:00")
			w.end(w.byHand(monday.Date, nil), model.Succeeded)
			lacks(monday, "")

			w.cancel(w.byHand(monday.Date, nil))
			w.end(w.byHand(monday.Date, model.Params{"table": "scratch"}), model.Failed)
			lacks(monday, "")
			rerun := w.byHand(monday.Date, nil)
			lacks(monday, "is open: run "+rerun.ID)
			w.end(rerun, model.Failed)
			lacks(monday, "run "+rerun.ID+" failed")
			w.end(w.byHand("", nil), model.Succeeded)
			lacks(monday, "")
			lacks(Period{Date: "2027-02-28"}, "is missing")
		})
	}
}

func TestARetryMakesARunTheNewest(t *testing.T) {
	w := setup(t, "10:00")
	w.define(withTable)
	first := w.byHand("", nil)
	w.end(first, model.Failed)
	w.end(w.byHand("", nil), model.Succeeded)
	w.set(at("11:00"))
	w.retry(first)
	w.requireLack(monday, "is open: run "+first.ID)
	w.end(first, model.Failed)
	w.requireLack(monday, first.ID+" failed")
}

func TestEveryHourMustSucceedOrBeCovered(t *testing.T) {
	withAndWithoutRetention(t, func(w *world, lacks func(Period, string)) {
		w.define(everyHour)
		w.live("03:30")
		lacks(interval("00:00", "03:00"), "")
		lacks(monday, "slot 2027-03-01T00:00:00Z is missing")
		w.jump("04:00")
		w.end(w.admitted()[0], model.Failed)
		w.live("06:30")
		lacks(interval("00:00", "06:00"), "slot 2027-03-01T04:00:00Z has not succeeded")
		lacks(interval("04:00", "06:00"), "")
		w.backfill(protocol.BackfillRequest{From: monday.Date, To: monday.Date})
		require.Len(w.t, w.admitted(), 1)
		require.Equal(w.t, "00:00", slotOf(w.admitted()[0]))
		w.end(w.admitted()[0], model.Succeeded)
		w.requireAdmitted("04:00")
		w.end(w.admitted()[0], model.Succeeded)
		w.requireAdmitted()

		w.jump("03-03 05:30") // One catch-up covers the outage.
		lacks(monday, "slot 2027-03-01T07:00:00Z is missing")
		w.drain()
		lacks(monday, "")
	})
}

func TestRunsInARowShareATombstone(t *testing.T) {
	w := setup(t, "02-28 23:59")
	w.define("schedule: {every: 5m}")
	w.live("23:59")
	w.requireLack(monday, "")
	w.deleteAll()
	w.requireLack(monday, "")
	tombstones, err := w.read().Tombstones("job", monday.Date, monday.Date, model.Time{})
	require.NoError(t, err)
	require.Len(t, tombstones, 1)
}

func TestALookFromTheSlotThatWasLackingStillChecksThoseBefore(t *testing.T) {
	w := setup(t, "00:30")
	w.define(everyHour)
	w.live("23:30")
	c, err := w.Complete(w.read(), "job", monday, at("20:00"))
	require.NoError(t, err)
	require.Equal(t, "00:00", short(c.At))
	require.NotEmpty(t, c.Lack)
}

func TestEachTriggersSlotNeedsARunWithItsParameters(t *testing.T) {
	withAndWithoutRetention(t, func(w *world, lacks func(Period, string)) {
		w.define(withTable + `schedule: [{cron: "0 2 * * *"}, {cron: "0 2 * * *", params: {table: other}}]`)
		w.jump("02:00")
		for _, run := range w.admitted() {
			w.end(run, map[string]model.State{"real": model.Succeeded, "other": model.Failed}[run.Params["table"]])
		}
		w.end(w.byHand("", nil), model.Succeeded)
		lacks(monday, "failed")
		w.end(w.byHand("", model.Params{"table": "other"}), model.Succeeded)
		lacks(monday, "")
	})
}

func TestADateIsNotOwedAgainAfterItsTimeIsEdited(t *testing.T) {
	withAndWithoutRetention(t, func(w *world, lacks func(Period, string)) {
		w.define(nightly)
		w.live("10:00")
		w.define("schedule: '0 3 * * *'")
		lacks(monday, "")
		plan, err := w.preview(protocol.BackfillRequest{From: monday.Date, To: monday.Date})
		require.NoError(w.t, err)
		require.Contains(w.t, plan[0].PassedOver, "has succeeded")
	})
}

func TestARunThatCountsIsFoundBehindManyThatDoNot(t *testing.T) {
	w := setup(t, "10:00")
	w.define("params: {table: real, day: {}}\noverlap: allow")
	w.end(w.byHand("", model.Params{"day": "required"}), model.Succeeded)
	for range checkedAtOnce {
		w.byHand("", model.Params{"day": "required", "table": "scratch"})
	}
	w.requireLack(monday, "")
}

func TestABackfillGoesByTheNewestRunThatDidItsWork(t *testing.T) {
	withAndWithoutRetention(t, func(w *world, lacks func(Period, string)) {
		w.define(withTable + nightly)
		scratch := model.Params{"table": "scratch"}
		w.end(w.byHand("2027-02-01", scratch), model.Succeeded)
		for date, last := range map[string]model.State{"2027-02-02": model.Failed, "2027-02-03": model.Succeeded} {
			w.end(w.byHand(date, nil), model.Succeeded)
			w.end(w.byHand(date, nil), last)
		}
		lacks(Period{Date: "2027-02-03"}, "")
		runs := func(params model.Params) (runs []bool) {
			plan, err := w.preview(protocol.BackfillRequest{From: "2027-02-01", To: "2027-02-03", Params: params})
			require.NoError(w.t, err)
			for _, slot := range plan {
				runs = append(runs, slot.PassedOver == "")
			}
			return runs
		}
		require.Equal(w.t, []bool{true, true, false}, runs(nil))
		require.Equal(w.t, []bool{false, true, true}, runs(scratch))
	})
}
