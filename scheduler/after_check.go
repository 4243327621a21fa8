package scheduler

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

const slotsAtOnce = 100

// A slotCheck is a pending slot with the runs that it has, and those that wait on the verdict.
type slotCheck struct {
	model.PendingSlot
	runs    []model.Run // Newest first, and without those that stand for no slot.
	blocked []model.Run
	waiting []*candidate
}

// A candidate is a run that is blocked or, with no ID, one that may be owed.
type candidate struct {
	run model.Run
	// lacks is empty if all the upstreams are complete. inputs is then the digest of the runs that made them so.
	lacks  []protocol.Lack
	inputs string
	// held says that nothing is lacking but the end of work further upstream.
	held bool
}

func (c candidate) reason() string {
	var parts []string
	for _, lack := range c.lacks {
		parts = append(parts, lack.String())
	}
	return "waiting for " + strings.Join(parts, "; and for ")
}

// checkPending gives the slots that are due for a check their runs, or notes why not.
func (f *follower) checkPending() error {
	slots, err := f.r.PendingToCheck(f.Name, slotsAtOnce)
	if err != nil || len(slots) == 0 {
		return err
	}
	checks, err := f.check(slots)
	if err != nil {
		return err
	}
	var sources []Timetable
	if f.DAG.Deadline > 0 && followsDates(f.DAG) {
		sources, err = f.sources()
	}
	for i := 0; i < len(checks) && err == nil; i++ {
		err = f.settle(checks[i], deadlineStart(checks[i].PendingSlot, sources))
	}
	return err
}

// deadlineStart is the earliest that a date's run could have started, or the zero time if it has no deadline.
func deadlineStart(slot model.PendingSlot, sources []Timetable) time.Time {
	start := slot.CountsFrom.Time
	for i := 0; i < len(sources) && !start.IsZero(); i++ {
		start = later(start, sources[i].lastBefore(dag.Moment(slot.Date).EndIn(sources[i].Zone()).Add(time.Second)))
	}
	return start
}

// check reads what bears on some slots, oldest first, and judges their candidates. It writes nothing.
func (f *follower) check(slots []model.PendingSlot) ([]slotCheck, error) {
	var dates []string
	var times []model.Time
	for _, slot := range slots {
		dates, times = append(dates, slot.Date), append(times, slot.Slot)
	}
	read := func() ([]model.Run, error) { return f.r.RunsAt(f.Name, times) }
	if len(f.DAG.Schedule) == 0 {
		read = func() ([]model.Run, error) { return f.r.RunsOn(f.Name, dates) }
	}
	runs, err := read()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(runs, func(a, b model.Run) int { return cmp.Compare(b.Seq, a.Seq) })
	ofSlot, blocked := map[int64][]model.Run{}, map[int64][]model.Run{}
	for _, run := range runs {
		summary, err := f.summary(f.r, run)
		if err != nil {
			return nil, err
		}
		at := f.slotOf(run).Slot.UnixMilli()
		if len(summary.Overrides) == 0 && run.EventID == 0 {
			ofSlot[at] = append(ofSlot[at], run)
		}
		if run.BlockedBy == model.BlockedByAfter {
			blocked[at] = append(blocked[at], run)
		}
	}
	checks, all := make([]slotCheck, len(slots)), []*candidate{}
	for i, slot := range slots {
		checks[i] = slotCheck{PendingSlot: slot, runs: ofSlot[slot.Slot.UnixMilli()], blocked: blocked[slot.Slot.UnixMilli()]}
		checks[i].waiting = candidatesOf(f.DAG, checks[i])
		all = append(all, checks[i].waiting...)
	}
	return checks, f.judge(all)
}

func candidatesOf(spec *dag.Spec, c slotCheck) (candidates []*candidate) {
	for _, run := range c.blocked {
		candidates = append(candidates, &candidate{run: run})
	}
	owed := !c.OwedAt.IsZero() && len(spec.After) > 0
	if followsDates(spec) && (owed || len(c.runs)+len(c.blocked) == 0) {
		run := runOfDate(c.Date)
		run.Params, _ = spec.ResolveParams(nil) // Parse has made sure of the defaults.
		return append(candidates, &candidate{run: run})
	}
	// The schedule makes a slot's first run, for each of the triggers that are due then.
	for _, trigger := range spec.Schedule {
		params, _ := spec.ResolveParams(trigger.Params)
		ofTrigger := func(run model.Run) bool {
			return !isRecord(run.State) && recency(run) > 0 && sameTrigger(spec, run, params)
		}
		repeated := func(other *candidate) bool { return other.run.ID == "" && maps.Equal(other.run.Params, params) }
		if i := slices.IndexFunc(c.runs, ofTrigger); owed && i >= 0 && !slices.ContainsFunc(candidates, repeated) {
			run := sameSlot(c.runs[i], model.ByUpstream)
			run.Params = params
			candidates = append(candidates, &candidate{run: run})
		}
	}
	return candidates
}

// sameTrigger reports whether a run has the given values of the parameters that triggers set.
func sameTrigger(spec *dag.Spec, run model.Run, params model.Params) bool {
	for _, trigger := range spec.Schedule {
		for name := range trigger.Params {
			if had, has := run.Params[name]; has && had != params[name] {
				return false
			}
		}
	}
	return true
}

func (f *follower) judge(candidates []*candidate) error {
	if len(candidates) == 0 {
		return nil
	}
	periods := make([]Period, len(candidates))
	for i, c := range candidates {
		periods[i] = periodOf(f.DAG, c.run)
	}
	work, err := f.workUpstream(periods) // First, since what ends after this is seen below.
	if err != nil {
		return err
	}
	checksums := make([]map[string]int64, len(candidates))
	for _, u := range f.upstreams {
		completions, err := f.completeAll(f.r, u, periods)
		if err != nil {
			return err
		}
		for i, completion := range completions {
			if completion.Lack != "" {
				candidates[i].lacks = append(candidates[i].lacks, protocol.Lack{DAG: u.spec.Name, Reason: completion.Lack})
			}
			if checksums[i] == nil {
				checksums[i] = map[string]int64{}
			}
			checksums[i][u.spec.Name] = completion.Checksum
		}
	}
	for i, c := range candidates {
		if j := slices.IndexFunc(work, periods[i].concerns); j >= 0 && len(c.lacks) == 0 {
			c.lacks, c.held = []protocol.Lack{{DAG: work[j].DAG, Reason: "it has yet to run on the new data of a DAG that this one also follows"}}, true
		}
		c.inputs = digest(checksums[i])
	}
	return nil
}

func digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", values))
	return fmt.Sprintf("%x", sum[:12])
}

// Pending says what a DAG's newest pending slots lack, newest first, and counts them all. With none, it tells of today, if that has had no run.
func (s *Scheduler) Pending(r *store.Reader, name string, limit int) (pending []protocol.Pending, total int, err error) {
	f, err := s.newFollower(r, name)
	if err != nil {
		return nil, 0, err
	}
	slots, total, err := r.NewestPending(name, limit)
	today := r.Now.UTC().Format(time.DateOnly)
	if total == 0 && followsDates(f.DAG) && slices.ContainsFunc(f.upstreams, func(u Upstream) bool { return u.hasDate(today) }) {
		slots = append(slots, f.slotOf(model.Run{Date: today}))
	}
	if err != nil {
		return nil, 0, err
	}
	slices.Reverse(slots)
	checks, err := f.check(slots)
	for _, c := range slices.Backward(checks) {
		if i := slices.IndexFunc(c.waiting, func(c *candidate) bool { return len(c.lacks) > 0 }); i >= 0 {
			pending = append(pending, protocol.Pending{Date: c.Date, Run: c.waiting[i].run.ID, Lacks: c.waiting[i].lacks})
		}
	}
	return pending, max(total, len(pending)), err
}
