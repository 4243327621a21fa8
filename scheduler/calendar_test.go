package scheduler

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

func (w *world) defineBank(rules string) { w.defineAs("bank", "kind: calendar\n"+rules) }

const lastWorkingDay = `schedule: {cron: "0 0 18 L * ?", calendar: bank, excluded: previous}`

func TestMondaysIntervalCoversTheWeekend(t *testing.T) {
	w := setup(t, "03-04 12:00")
	w.defineBank("holidays: [2027-03-09]")
	w.define(`schedule: {cron: "0 2 * * *", calendar: bank}`)
	w.live("03-10 12:00")
	w.requireIntervals("03-04 02:00 to 03-05 02:00", "03-05 02:00 to 03-08 02:00", "03-08 02:00 to 03-10 02:00")
}

func TestExcludedSlotsAreDroppedOrMoved(t *testing.T) {
	for excluded, want := range map[string][]string{
		"drop":     {"04-06 09:00"},
		"next":     {"03-08 09:00", "04-06 09:00"},
		"previous": {"03-05 09:00", "04-06 09:00"},
	} {
		t.Run(excluded, func(t *testing.T) {
			w := setup(t, "10:00")
			w.defineBank("")
			w.define(`schedule: {cron: "0 9 6 * *", calendar: bank, excluded: ` + excluded + "}")
			w.live("04-30 00:00")
			w.requireSlots(want...)
		})
	}
}

func TestTheLastWorkingDayOfTheMonthCanBeSaid(t *testing.T) {
	w := setup(t, "04-01 00:00")
	w.defineBank("holidays: [2027-05-31]")
	w.define(lastWorkingDay)
	w.live("08-01 00:00")
	w.requireSlots("04-30 18:00", "05-28 18:00", "06-30 18:00", "07-30 18:00")
}

func TestDaysOffAreNotMissed(t *testing.T) {
	w := setup(t, "03-04 12:00")
	w.defineBank("")
	w.define(`schedule: {cron: "0 2 * * *", calendar: bank}`)
	w.jump("03-09 12:00")
	w.requireSlots("missed 2: 03-05 02:00 to 03-08 02:00", "03-09 02:00")
}

func TestADelayWaitsOutABlackoutAndKeepsItsIntervalThroughAnEdit(t *testing.T) {
	w := setup(t, "09:59:59")
	w.defineBank("blackouts: {from: '10:05', to: '12:00'}")
	w.define("schedule: {delay: 10m, calendar: bank}")
	w.live("10:59:59")
	w.defineBank("blackouts: {from: '10:05', to: '11:00'}")
	w.live("11:05")
	w.requireIntervals("10:00 to 10:00", "10:00 to 11:00")
}

func TestACalendarEditTakesEffectFromNow(t *testing.T) {
	w := setup(t, "10:00")
	w.defineBank("holidays: [2027-03-02..2027-03-03]")
	w.define(`schedule: {cron: "0 2 * * *", calendar: bank, misfire: all}`)
	w.live("03-02 12:00")
	w.defineBank("holidays: [2027-03-04]")
	w.live("03-05 12:00")
	w.requireSlots("missed 1: 03-02 02:00 to 03-02 02:00", "03-03 02:00", "03-05 02:00")
}

func TestASlotThatAnEditMovesIntoThePastIsRecorded(t *testing.T) {
	w := setup(t, "03-30 12:00")
	w.defineBank("")
	w.define(lastWorkingDay)
	w.live("03-30 20:00")
	w.defineBank("holidays: [2027-03-31]")
	w.live("05-01 00:00")
	w.requireSlots("missed 1: 03-30 18:00 to 03-30 18:00", "04-30 18:00")
	require.Contains(t, w.runs()[0].Reason, "calendar bank was changed")
}

func TestASlotThatHasRunDoesNotRunAgainWhereAnEditMovesIt(t *testing.T) {
	for name, c := range map[string]struct{ schedule, before, after, states string }{
		"moved back to its own day":  {lastWorkingDay, "holidays: [2027-03-30..2027-03-31]", "", "succeeded skipped"},
		"moved less far":             {lastWorkingDay, "holidays: [2027-03-30..2027-03-31]", "holidays: [2027-03-31]", "succeeded skipped"},
		"its day is made a holiday":  {`schedule: {cron: "0 18 29 * *", calendar: bank, excluded: next}`, "", "holidays: [2027-03-29]", "succeeded skipped"},
		"it had merged with another": {`schedule: {cron: "0 18 29,30 * *", calendar: bank, excluded: previous}`, "holidays: [2027-03-30]", "", "succeeded succeeded"},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, "03-29 12:00")
			w.defineBank(c.before)
			w.define(c.schedule)
			w.live("03-29 20:00")
			w.defineBank(c.after)
			w.live("04-02 00:00")
			w.requireStates(c.states)
		})
	}
}

func TestACalendarEditLeavesOverdueSlotsToTheMisfirePolicy(t *testing.T) {
	w := setup(t, "10:00")
	w.defineBank("")
	w.define(`schedule: {cron: "0 2 * * *", calendar: bank, misfire: all}`)
	w.set(at("03-03 12:00"))
	w.defineBank("holidays: [2027-12-24]")
	w.tick()
	w.requireSlots("03-02 02:00", "03-03 02:00")
}

func TestARunCanEndAndItsDAGGoAfterItsCalendarIsDeleted(t *testing.T) {
	w := setup(t, "10:30")
	w.defineBank("")
	w.define("schedule: {every: 1h, calendar: bank}")
	w.jump("11:00")
	w.update(func(tx *store.Tx) error {
		row, _, err := tx.Definition("calendar", "bank")
		require.NoError(t, err)
		row.Deleted = true
		return tx.SaveDefinition(row)
	})
	w.end(w.admitted()[0], model.Succeeded)
	w.delete()
	w.live("15:00")
	w.requireStates("succeeded")
}
