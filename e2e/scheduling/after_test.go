package scheduling_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

const (
	instant = "steps: {a: {wait: {for: 1ms}}}\n"
	date    = "2026-06-02"
)

// awaitRuns waits until a DAG has so many runs, and they have succeeded.
func awaitRuns(s *rotatest.Server, name string, n int) (runs []model.Run) {
	s.T.Helper()
	rotatest.Eventually(s.T, name+" has its runs", func() bool { runs = s.Runs(name); return len(runs) >= n })
	require.Len(s.T, runs, n)
	for _, run := range runs {
		s.Await(run.ID, model.Succeeded)
	}
	return runs
}

func awaitOutput(s *rotatest.Server, want string, args ...string) {
	s.T.Helper()
	rotatest.Eventually(s.T, "rota "+strings.Join(args, " ")+" says "+want, func() bool { return strings.Contains(s.Rota(args...), want) })
}

func applyChannel(s *rotatest.Server) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.T.Cleanup(receiver.Close)
	s.Apply("oncall", "kind: channel\nwebhook: "+receiver.URL)
}

func awaitAlert(s *rotatest.Server, event string) (found model.Alert) {
	s.T.Helper()
	rotatest.Eventually(s.T, "an alert of "+event+" is delivered", func() bool {
		for _, found = range rotatest.JSON[[]model.Alert](s.User, "alert", "list") {
			if found.Event == event && found.Delivery == model.DeliveryDone {
				return true
			}
		}
		return false
	})
	return found
}

func TestADAGRunsAfterOthersAndSaysWhatItLacksUntilThen(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	applyChannel(s)
	s.Apply("crm", instant)
	s.Apply("erp", instant)
	s.Apply("mart", "after: [crm, erp]\ndeadline: 1s\nalerts: oncall\n"+instant)

	s.Rota("trigger", "crm", "--date", date, "--wait")
	awaitOutput(s, "lacks erp for "+date, "dags")
	require.Contains(t, s.Rota("dags"), "erp: that date is missing")
	require.Contains(t, awaitAlert(s, "deadline").Reason, "no successful run for "+date)
	require.Empty(t, s.Runs("mart"))

	s.Rota("trigger", "erp", "--date", date, "--wait")
	s.Kill()
	s.Start()
	run := awaitRuns(s, "mart", 1)[0]
	require.Equal(t, date, run.Date)
	require.Equal(t, model.ByUpstream, run.Cause)
	require.Len(t, rotatest.JSON[[]model.Alert](s.User, "alert", "list"), 1)

	s.Rota("retry", s.Runs("crm")[0].ID, "--from", "a")
	awaitRuns(s, "mart", 2)
}

func TestUnknownUpstreamsAndCyclesAreRefused(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	refused := func(name, source string) string { return s.Fails("apply", s.Write(name+".yaml", source+"\n"+instant)) }
	require.Contains(t, refused("b", "after: a"), `there is no DAG "a"`)
	s.Apply("a", instant)
	s.Apply("b", instant)
	s.Apply("c", "after: b\nchildren: [a]\n"+instant)
	require.Contains(t, refused("b", "after: c"), "cycle: c -> b -> c")
	require.Contains(t, refused("a", "children: [b]"), "cycle: a -> b -> c -> a")
	require.Contains(t, s.Fails("delete", "b"), "is used by c")
}

func TestAWaitCanNameYesterdayAndLetsThatDayRun(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("balance", `
steps:
  before:
    if: run.date > "2026-06-01"
    wait: {dag: balance, date: "${{ addDays(run.date, -1) }}"}
  add: {needs: before, if: always(), run: 'echo $ROTA_DATE >> "$WORK/days"'}`)
	today := s.Rota("trigger", "balance", "--date", date)
	require.Contains(t, s.AwaitStep(today, "before", model.Waiting).Reason, "balance for 2026-06-01")
	require.Contains(t, s.Fails("backfill", "balance", "--from", "2026-06-01", "--to", date, "--newest-first"), "waits for its own runs")
	s.Rota("backfill", "balance", "--from", "2026-06-01", "--to", date)
	s.Await(today, model.Succeeded)
	require.Equal(t, []string{"2026-06-01", date}, s.Lines("days"))
}

func TestAnEventSetsItsRunsDate(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("statement", "events: [{name: statement, date: '${{ event.day }}'}, plain]\n"+instant)
	s.Apply("match", "after: statement\n"+instant)
	for payload, want := range map[string]string{`{}`: "day", `{"day": "02/06/2026"}`: `"02/06/2026" is not a date`} {
		require.Contains(t, s.Fails("event", "statement", "--key", "k", "--payload", payload), want)
	}
	require.Equal(t, date, s.Show(s.Rota("event", "statement", "--key", "k", "--payload", `{"day": "`+date+`"}`)).Date)
	require.Equal(t, date, awaitRuns(s, "match", 1)[0].Date)
	plain := rotatest.JSON[protocol.Published](s.User, "event", "plain").Runs[0]
	require.WithinDuration(t, plain.CreatedAt.Time, plain.ScheduledAt.Time, 5*time.Second)
}

func TestACalendarThatIsRunningOutIsToldOf(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	applyChannel(s)
	until := time.Now().AddDate(0, 0, 20).Format(time.DateOnly)
	s.Apply("bank", "kind: calendar\nholidays_until: "+until)
	s.Apply("pay", "schedule: {cron: '0 9 * * *', calendar: bank}\npaused: true\nalerts: oncall\n"+instant)
	require.Contains(t, awaitAlert(s, "calendar").Reason, "known only until "+until+", which is within 30 days")
	lines := strings.Split(s.Rota("next", "pay.yaml", "-n", "30"), "\n")
	require.NotContains(t, lines[0], "knows holidays only")
	require.Contains(t, lines[29], "calendar bank knows holidays only until "+until)
}

func TestNextShowsEachSlotsInterval(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("bank.yaml", "kind: calendar\nholidays: 2027-01-04")
	u.Write("pay.yaml", "schedule: {cron: '0 9 * * *', calendar: bank, timezone: Asia/Tokyo}\n"+instant)
	require.Equal(t, "2027-01-05T09:00:00+09:00 Tue  interval from 2027-01-01T09:00:00+09:00 Fri\n2027-01-06T09:00:00+09:00 Wed  interval from 2027-01-05T09:00:00+09:00 Tue",
		u.Rota("next", "pay.yaml", "--after", "2027-01-02", "-n", "2"))
	require.Equal(t, []map[string]string{{
		"at": "2027-01-04T00:00:00+09:00", "date": "2027-01-04", "interval_start": "2027-01-01T00:00:00+09:00", "interval_end": "2027-01-04T00:00:00+09:00",
	}}, rotatest.JSON[[]map[string]string](u, "next", "0 0 * * MON-FRI", "--timezone", "Asia/Tokyo", "--after", "2027-01-02", "-n", "1", "--intervals"))
}
