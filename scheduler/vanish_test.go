package scheduler

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

func (w *world) vanish() { w.withJob(w.Vanish) }

// away lets time pass as it does on a server that is up.
func (w *world) away(until string) {
	w.jump(until)
	w.update(w.resumeDue)
	require.NoError(w.t, w.giveUpOverdue(context.Background()))
}

func (w *world) comeBack() {
	w.update(func(tx *store.Tx) error {
		last, err := w.catalog.Newest(tx.Reader, dag.KindDAG, "job")
		require.NoError(w.t, err)
		last.Row = last.Row.Present()
		return w.Return(tx, last)
	})
}

func (w *world) sendPing(key string) {
	w.update(func(tx *store.Tx) error {
		_, _, err := w.Publish(tx, model.Event{Name: "ping", Key: key, Payload: "{}"}, "ann")
		return err
	})
}

func TestAFileThatReturnsWithinTenMinutesHadAnOutage(t *testing.T) {
	for misfire, want := range map[string][]string{
		"all":  {"10:04", "10:08"},
		"once": {"missed 1: 10:04 to 10:04", "10:08"},
		"skip": {"missed 2: 10:04 to 10:08"},
	} {
		w := setup(t, "10:01")
		w.define("schedule: {every: 4m, misfire: " + misfire + "}")
		w.vanish()
		w.restart()
		w.away("10:11")
		w.requireSlots()
		w.comeBack()
		w.requireSlots(want...)
		w.live("10:12")
		w.requireSlots(append(want, "10:12")...)
	}
}

func TestALongerAbsenceIsRecordedAndNothingRunsForIt(t *testing.T) {
	w := setup(t, "10:01")
	w.define("schedule: {every: 4m, misfire: all}\nevents: ping")
	w.vanish()
	w.away("10:02")
	w.sendPing("awaited")
	w.requireStates("queued")
	w.away("10:11:01")
	w.requireStates("skipped")
	w.away("10:13")
	w.sendPing("given up")
	w.requireStates("skipped")
	w.away("10:21")
	w.comeBack()
	w.live("10:24")
	w.requireSlots("10:02", "missed 5: 10:04 to 10:20", "10:13", "10:24")
	w.requireStates("skipped missed skipped succeeded")
}

func TestTheTenMinutesAlsoPassWhileTheServerIsDown(t *testing.T) {
	w := setup(t, "10:01")
	w.define("schedule: {every: 4m, misfire: all}")
	w.vanish()
	w.set(at("10:13"))
	w.comeBack()
	w.requireSlots("missed 3: 10:04 to 10:12")
}

func TestSlotsThatWereOverdueWhenAFileWasRemovedAreRecorded(t *testing.T) {
	w := setup(t, "10:01")
	w.define("schedule: {every: 1h}")
	w.set(at("12:55"))
	w.vanish()
	w.away("13:06")
	w.requireSlots("missed 2: 11:00 to 12:00")
}

func TestRunsStayInLineWhileAFileIsAwaited(t *testing.T) {
	w := setup(t, "10:00")
	w.define("events: ping")
	first := w.trigger("job", "")
	w.trigger("job", "")
	w.vanish()
	w.end(first, model.Succeeded)
	w.requireStates("succeeded queued")
	require.Contains(t, w.runs()[1].Reason, "waiting until 2027-03-01T10:10:00Z for the file of job")
	w.away("10:11")
	w.requireStates("succeeded admitted")
}

func TestAFixedDelayCarriesOnWhenItsRunEndsInTheAbsence(t *testing.T) {
	for back, want := range map[string]string{"10:05": "10:06", "10:30": "10:31"} {
		w := setup(t, "09:59:59")
		w.define("schedule: {delay: 1m}")
		w.jump("10:00")
		w.vanish()
		w.drain()
		w.away(back)
		w.comeBack()
		w.live(want)
		w.requireSlots("10:00", want)
	}
}

func TestAPlannedResumeWaitsForAVanishedDAG(t *testing.T) {
	for back, want := range map[string]string{"10:07": "10:06", "10:13": "missed 2: 10:06 to 10:12"} {
		w := setup(t, "10:01")
		w.define("schedule: {every: 6m}")
		w.pause()
		w.withJob(func(tx *store.Tx, live catalog.Live) error { return w.ResumeAt(tx, live, at("10:05")) })
		w.vanish()
		w.away(back)
		w.comeBack()
		w.update(w.resumeDue)
		w.tick()
		w.requireSlots(want)
	}
}

func TestACalendarThatChangesInTheAbsenceStartsNoPastSlot(t *testing.T) {
	w := setup(t, "08:00")
	w.defineAs("bank", "kind: calendar\nholidays: [2027-03-01]")
	w.define("schedule: {cron: '0 9 * * *', calendar: bank}")
	w.jump("10:00")
	w.vanish()
	w.defineAs("bank", "kind: calendar")
	w.away("10:01")
	w.comeBack()
	w.requireSlots("missed 1: 09:00 to 09:00")
}
