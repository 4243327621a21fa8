package xxljob_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

func paused(every, tag string) string {
	return "paused: true\ntags: [" + tag + "]\nschedule: {every: " + every + ", misfire: skip}\nsteps: {a: {wait: {for: 1ms}}}\n"
}

func TestResumeAtAPastInstantRunsEachSlotSinceOnce(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("hourly", paused("1h", "moving"))
	s.Apply("busy", paused("1s", "staying"))
	at := time.Now().UTC().Truncate(time.Hour).Add(-2 * time.Hour)
	stamp := at.In(time.FixedZone("", 8*3600)).Format(time.RFC3339)

	require.Contains(t, s.Fails("resume", "hourly", "--at", "2027-01-31 09:00"), "offset")
	require.Contains(t, s.Fails("resume", "hourly", "--at", "2020-01-01T00:00:00Z"), "over a day ago")
	require.Contains(t, s.Fails("resume", "hourly", "busy", "--at", stamp), "over 1000 slots")
	require.Empty(t, s.Runs("hourly"), "all or none")

	s.Rota("resume", "--tag", "moving", "--at", stamp)
	require.Contains(t, s.Fails("resume", "--tag", "moving", "--at", stamp), "paused")
	s.Rota("pause", "hourly")
	require.Contains(t, s.Fails("resume", "hourly", "--at", stamp), "give a later time")
	runs := s.Runs("hourly")
	require.GreaterOrEqual(t, len(runs), 3)
	slices.Reverse(runs)
	for i, run := range runs {
		require.Equal(t, at.Add(time.Duration(i)*time.Hour), run.ScheduledAt.UTC())
		s.Await(run.ID, model.Succeeded)
	}
	require.Empty(t, s.Runs("busy"))
}

func TestResumeAtAFutureInstantSurvivesAnEditAndARestart(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("moving", paused("1h", "a"))
	s.Apply("recalled", paused("1s", "a"))
	s.Rota("resume", "--tag", "a", "--at", time.Now().Add(time.Hour).Format(time.RFC3339))
	s.Rota("pause", "recalled")
	s.Apply("moving", paused("1s", "a"))
	s.Kill()
	s.Start()
	dags := rotatest.JSON[[]protocol.DAGSummary](s.User, "dags")
	require.Equal(t, []bool{false, true}, []bool{dags[0].ResumeAt.IsZero(), dags[1].ResumeAt.IsZero()})

	at := time.Now().UTC().Truncate(time.Second).Add(4 * time.Second)
	s.Rota("resume", "moving", "--at", at.Format(time.RFC3339))
	rotatest.Eventually(t, "two slots have fired", func() bool { return len(s.Runs("moving")) >= 2 })
	runs := s.Runs("moving")
	require.Equal(t, at, runs[len(runs)-1].ScheduledAt.UTC())
	require.Empty(t, s.Runs("recalled"))
}
