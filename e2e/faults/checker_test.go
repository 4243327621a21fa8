// Package faults_test kills and freezes real processes under per-second jobs, and then checks the promises.
package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// Each step notes that it began, then holds one of two locks for a moment. With none to be had, a limit has been passed.
const job = `
tags: [jobs]
schedule: {cron: "* * * * * *", misfire: %s}
max_running: 2
max_queued: 2
defaults: {group: %s}
steps:
  once:
    env: {LOCK: "${{ run.dag }}"}
    run: &script |
      echo "$ROTA_DAG $ROTA_SCHEDULED_AT $ROTA_STEP $ROTA_ATTEMPT" >> "$WORK/trace"
      exec 3> "$WORK/$LOCK.1" 4> "$WORK/$LOCK.2"
      flock -n 3 || flock -n 4 || flock -n 3 || echo "$LOCK" >> "$WORK/over"
      sleep 0.1
  retried: {needs: once, retry: 10, pool: two, env: {LOCK: pool}, run: *script}
`

// A trial is jobs that fire each second, from when they are applied until they are paused.
type trial struct {
	*rotatest.User
	jobs        []string
	from, until time.Time
}

func beginTrial(u *rotatest.User, jobs int, source func(i int) string) *trial {
	t := &trial{User: u}
	u.Write("jobs/two.yaml", "kind: pool\nslots: 2")
	for i := range jobs {
		t.jobs = append(t.jobs, fmt.Sprint("job", i))
		u.Write("jobs/"+t.jobs[i]+".yaml", source(i))
	}
	u.Rota("apply", "jobs")
	t.from = time.Now()
	return t
}

func working(group string) func(int) string {
	return func(i int) string {
		return fmt.Sprintf(job, []string{"once", "all, max_catchup: 3", "skip", "latest"}[i%4], group)
	}
}

func (t *trial) pause() {
	t.until = time.Now()
	rotatest.Eventually(t.T, "the jobs are paused", func() bool { return t.Try("pause", "--tag", "jobs").Code == 0 })
}

// awaitDrained fails the test if anything is stuck.
func (t *trial) awaitDrained() {
	rotatest.Eventually(t.T, "no run is open", func() bool {
		return t.Rota("runs", "--state", "queued", "--json")+t.Rota("runs", "--state", "running", "--json") == "[][]"
	})
}

// check returns the broken promises.
func (t *trial) check() (broken []string) {
	runs := map[string][]model.Run{}
	figures := map[model.State]int{}
	for _, run := range rotatest.JSON[[]model.Run](t.User, "runs", "--limit", "0") {
		if !slices.Contains(t.jobs, run.DAG) {
			continue
		}
		runs[run.DAG] = append(runs[run.DAG], run)
		figures[run.State] += max(run.Slots, 1)
	}
	for _, name := range t.jobs {
		broken = append(broken, checkSlots(name, runs[name], t.from, t.until)...)
	}
	trace := t.Lines("trace")
	broken = append(broken, checkTrace(slices.Concat(slices.Collect(maps.Values(runs))...), trace)...)
	for _, limit := range t.Lines("over") {
		broken = append(broken, "the limit of "+limit+" was exceeded")
	}
	t.T.Logf("%d jobs for %s; slots by state: %v; attempts that began: %d; broken promises: %d",
		len(t.jobs), t.until.Sub(t.from).Round(time.Second), figures, len(trace), len(broken))
	return broken
}

// checkSlots wants one run, or one reason, for every second.
func checkSlots(name string, runs []model.Run, from, until time.Time) (broken []string) {
	accounts := map[int64]int{}
	for _, run := range runs {
		for second := run.ScheduledAt.Unix(); second <= max(run.ScheduledAt.Unix(), run.LastSlot.Unix()); second++ {
			accounts[second]++
		}
		if run.State.Ended() && run.State != model.Succeeded && run.Reason == "" {
			broken = append(broken, "run "+run.ID+" gives no reason")
		}
		if run.State.Failure() && !strings.Contains(run.Reason, "was lost") {
			broken = append(broken, "run "+run.ID+" failed for no fault's sake: "+run.Reason)
		}
	}
	for second := from.Unix() + 1; second < until.Unix(); second++ {
		if accounts[second] != 1 {
			broken = append(broken, fmt.Sprintf("%s has %d accounts of its slot %s", name, accounts[second], model.Stamp(time.Unix(second, 0))))
		}
	}
	return broken
}

// checkTrace compares the runs with what the steps themselves wrote.
func checkTrace(runs []model.Run, trace []string) (broken []string) {
	states, began := map[string]model.State{}, map[string]int{}
	for _, run := range runs {
		states[run.DAG+" "+model.Stamp(run.ScheduledAt.Time)] = run.State
	}
	for _, line := range trace {
		fields := strings.Fields(line)
		slot := fields[0] + " " + fields[1]
		began[line]++
		began[slot+" "+fields[2]]++
		if state := states[slot]; state != model.Succeeded && state != model.Failed {
			broken = append(broken, fmt.Sprintf("%s ran, but its slot is recorded as %q", line, state))
		}
		if began[line] > 1 || began[slot+" once"] > 1 && fields[2] == "once" {
			broken = append(broken, line+" ran twice")
		}
	}
	for slot, state := range states {
		if state == model.Succeeded && (began[slot+" once"] == 0 || began[slot+" retried"] == 0) {
			broken = append(broken, slot+" succeeded without running")
		}
	}
	return broken
}

func TestTheCheckerNoticesEachSortOfBrokenPromise(t *testing.T) {
	at := func(second int64) model.Time { return model.At(time.Unix(second, 0)) }
	runs := []model.Run{{DAG: "j", ScheduledAt: at(1), State: model.Succeeded}, {DAG: "j", ScheduledAt: at(3), State: model.Skipped}}
	found := strings.Join(append(checkSlots("j", runs, at(0).Time, at(4).Time), checkTrace(runs, []string{
		"j 1970-01-01T00:00:01Z once 1", "j 1970-01-01T00:00:01Z once 2", "j 1970-01-01T00:00:03Z once 1",
	})...), "\n")
	for _, want := range []string{"gives no reason", "0 accounts", "ran twice", `recorded as "skipped"`, "succeeded without running"} {
		if !strings.Contains(found, want) {
			t.Errorf("%q is not among:\n%s", want, found)
		}
	}
}
