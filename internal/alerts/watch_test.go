package alerts

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const onDeadline = "alerts: {on: deadline, to: hook}\n"

func TestADeadlineIsMetOnlyByATimelySuccessForTheSlot(t *testing.T) {
	for name, c := range map[string]struct {
		then func(w *world, id string)
		want string
	}{
		"succeeded": {func(w *world, id string) { w.end(id, model.Succeeded) }, ""},
		"queued":    {func(*world, string) {}, "no successful run by 2027-03-01T13:00:00Z (deadline: 1h); the run is queued"},
		"failed":    {func(w *world, id string) { w.end(id, model.Failed) }, "the run failed: because"},
		"cancelled": {func(w *world, id string) { w.end(id, model.Cancelled) }, "the run was cancelled"},
		"late": {func(w *world, id string) {
			w.clock.Add(int64(61 * time.Minute))
			w.end(id, model.Succeeded)
		}, "the run succeeded only at 2027-03-01T13:01:00Z"},
		"run again by hand": {func(w *world, id string) {
			w.end(id, model.Failed)
			w.end(w.trigger("job", "2027-03-01"), model.Succeeded)
		}, ""},
		"given longer": {func(w *world, _ string) { w.job(onDeadline + "deadline: 5h") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t)
			w.job(onDeadline + "deadline: 1h\nschedule: 0 12 * * *")
			w.after(time.Second)
			c.then(w, w.newestRun())
			require.Empty(t, w.stored())
			w.after(61 * time.Minute)
			w.after(time.Hour)
			if c.want == "" {
				require.Empty(t, w.messages())
				return
			}
			require.Len(t, w.messages(), 1)
			require.Contains(t, w.messages()[0].Reason, c.want)
		})
	}
}

func TestASkippedSlotMissesItsDeadline(t *testing.T) {
	w := setup(t)
	w.job(onDeadline + "deadline: 1h\nschedule: 0 12 * * *\noverlap: skip")
	earlier := w.trigger("job", "")
	w.after(time.Second)
	w.end(earlier, model.Succeeded)
	w.after(61 * time.Minute)
	require.Len(t, w.messages(), 1)
	require.Contains(t, w.messages()[0].Reason, "the run was skipped: run "+earlier+" had not ended")
}

func TestSlotsThatPassInAnOutage(t *testing.T) {
	for _, c := range []struct {
		misfire, deadline string
		want              []string
	}{
		{"skip", "1h", []string{"missed", "deadline"}},
		{"latest", "4d", []string{"missed", "deadline"}},
		{"once", "1h", []string{"missed", "deadline"}},
		{"once", "4d", []string{"missed"}}, // The catch-up covers them in time.
	} {
		w := setup(t)
		w.job("alerts: hook\ndeadline: " + c.deadline + "\nschedule: {cron: 0 12 * * *, end: 2027-03-03, misfire: " + c.misfire + "}")
		w.after(48*time.Hour + time.Minute)
		if c.misfire != "skip" {
			w.end(w.newestRun(), model.Succeeded)
		}
		w.after(10 * 24 * time.Hour)
		require.Equal(t, c.want, w.events(), c)
		require.Equal(t, "https://rota.test/dags/job", w.messages()[0].Link)
	}
}

func TestAGapThatIsMadeUpInPartStillMissesItsDeadline(t *testing.T) {
	for want, dates := range [][]string{{"2027-03-01", "2027-03-02"}, {"2027-03-01"}} {
		w := setup(t)
		w.job(onDeadline + "deadline: 2d\nschedule: {cron: 0 12 * * *, end: 2027-03-02, misfire: skip}")
		w.after(25 * time.Hour)
		for _, date := range dates {
			w.end(w.trigger("job", date), model.Succeeded)
		}
		w.after(24 * time.Hour)
		require.Empty(t, w.messages())
		w.after(24 * time.Hour)
		require.Len(t, w.messages(), want)
	}
}

func TestARunForAnOldDateCountsFromWhenItWasAskedFor(t *testing.T) {
	w := setup(t)
	w.job(onDeadline + "deadline: 1h")
	w.trigger("job", "2026-01-01")
	w.after(59 * time.Minute)
	require.Empty(t, w.messages())
	w.after(2 * time.Minute)
	require.Len(t, w.messages(), 1)
}

func TestAWorkerIsLostOnlyIfItIsSilentWhileAServerListens(t *testing.T) {
	w := setup(t)
	w.job("alerts: {on: worker_lost, to: hook}")
	pulse := func(worker model.Worker) {
		w.update(func(tx *store.Tx) error {
			worker.SeenAt = model.At(tx.Now)
			return tx.SaveWorker(worker)
		})
	}
	servers := []*workerMonitor{{Alerter: w.Alerter}, {Alerter: w.Alerter}}
	watch := func(seconds int) {
		for range seconds {
			for _, server := range servers {
				require.NoError(t, server.pass(t.Context()))
			}
			w.after(time.Second)
		}
	}
	for _, worker := range []model.Worker{
		{Group: "etl", Name: "a"}, {Group: "etl", Name: "left", Stopped: true}, {Group: "etl", Name: "off", Disabled: true}, {Group: "web", Name: "b"},
	} {
		pulse(worker)
	}
	watch(5)
	w.after(time.Hour) // The servers are away.
	watch(20)
	require.Empty(t, w.messages())

	watch(60)
	require.Len(t, w.messages(), 1)
	require.Equal(t, "worker a of group etl was lost", w.messages()[0].Title)
	pulse(model.Worker{Group: "etl", Name: "a"})
	watch(60)
	require.Len(t, w.messages(), 2)
}

func TestOneEventsSuccessDoesNotMeetAnothersDeadline(t *testing.T) {
	w := setup(t)
	w.job(onDeadline + "deadline: 1h\nevents: [order]")
	var runs []model.Run
	for range 2 {
		w.update(func(tx *store.Tx) error {
			started, _, err := w.scheduler.Publish(tx, model.Event{Name: "order", Payload: "{}"}, "ann")
			runs = append(runs, started...)
			return err
		})
	}
	require.Equal(t, runs[0].ScheduledAt, runs[1].ScheduledAt)
	w.end(runs[0].ID, model.Succeeded)
	w.after(61 * time.Minute)
	require.Len(t, w.messages(), 1)
	require.Equal(t, runs[1].ID, w.messages()[0].Run)
}
