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
	"github.com/rota/rota/internal/metrics"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

const (
	slotsAtOnce = 100
	// A slot that waits for work further upstream hears nothing if that comes to nothing, so it looks again within this.
	longestLookUpstream = time.Minute
)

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

// settle acts on the verdicts for a slot, and drops it unless something still waits.
func (f *follower) settle(c slotCheck, start time.Time) error {
	var lacking *candidate
	for _, candidate := range c.waiting {
		act := f.settleBlocked
		if candidate.run.ID == "" {
			act = f.settleOwed
		}
		if waits, err := act(&c, candidate, start); err != nil {
			return err
		} else if waits && (lacking == nil || candidate.held) {
			lacking = candidate
		}
	}
	if lacking == nil {
		return f.tx.DeletePending(c.PendingSlot)
	}
	now := f.tx.Now
	if c.CheckAt = (model.Time{}); lacking.held {
		c.CheckAt = model.At(now.Add(min(max(now.Sub(c.OwedAt.Time), time.Second), longestLookUpstream)))
	}
	// Once a date has a run, that has the deadline.
	switch due := start.Add(f.DAG.Deadline.Std()); {
	case f.DAG.Deadline == 0 || start.IsZero() || c.Alerted || len(c.runs) > 0 || f.Row.Paused:
	case due.After(now):
		c.CheckAt = model.At(earlier(cmp.Or(c.CheckAt.Time, due), due))
	default:
		c.Alerted = true
		if err := f.missDeadline(c.PendingSlot, due, lacking.reason()); err != nil {
			return err
		}
	}
	return f.tx.SavePending(c.PendingSlot)
}

func (f *follower) missDeadline(slot model.PendingSlot, due time.Time, why string) error {
	f.tx.AfterCommit(func() {
		metrics.DeadlinesMissed.Inc()
		f.log.Warn("deadline missed", "dag", f.Name, "date", slot.Date, "due", due, "reason", why)
	})
	return f.outbox(f.tx).DateOverdue(f.Version, slot, due, why)
}

func (f *follower) gone() bool { return f.Row.Deleted && !f.Row.Awaited }

func (f *follower) settleBlocked(c *slotCheck, blocked *candidate, _ time.Time) (waits bool, err error) {
	run := blocked.run
	switch {
	case len(blocked.lacks) == 0:
		run.BlockedBy, run.Reason, run.Inputs, f.unblocked = "", whyInLine(f.DAG, run), blocked.inputs, true
		if i := slices.IndexFunc(c.runs, func(other model.Run) bool { return other.ID == run.ID }); i >= 0 {
			c.runs[i] = run
		}
		return false, f.tx.SaveBlock(run)
	case f.gone():
		if run, err = f.tx.Run(run.ID); err != nil || run.State.Ended() {
			return false, err
		}
		return false, f.End(f.tx, run, model.Outcome{State: model.Skipped, Reason: "the DAG was deleted while it was " + blocked.reason()})
	case run.Reason != blocked.reason():
		run.Reason = blocked.reason()
		err = f.tx.SaveBlock(run)
	}
	return true, err
}

// settleOwed adds a run, unless one has had the same inputs, or has yet to start and so will.
func (f *follower) settleOwed(c *slotCheck, owed *candidate, start time.Time) (waits bool, err error) {
	if f.gone() || len(owed.lacks) > 0 || c.OwedAt.IsZero() {
		return !f.gone() && len(owed.lacks) > 0, nil
	}
	run := owed.run
	alike := slices.DeleteFunc(slices.Clone(c.runs), func(other model.Run) bool { return !sameTrigger(f.DAG, other, run.Params) })
	if slices.ContainsFunc(alike, func(other model.Run) bool { return other.Inputs == owed.inputs }) {
		return false, nil
	}
	for _, other := range alike {
		switch {
		case other.State != model.Queued || other.Repairs > 0 || other.Cause == model.ByParent || other.Cause == model.ByCall:
		case other.BlockedBy != "": // Its release, or its end, brings a recheck.
			return true, nil
		default:
			other.Inputs = owed.inputs
			return false, f.tx.SaveInputs(other)
		}
	}
	// With the slot, this key is unique.
	run.TriggerKey, run.Inputs, run.StartedBy = "after:"+digest(owed.inputs, run.Params), owed.inputs, c.StartedBy
	if err := f.Offer(f.tx, f.Live, run); err != nil || f.DAG.Deadline == 0 {
		return false, err
	}
	added, _, err := f.tx.LastOfTrigger(f.Name, run.TriggerKey)
	switch {
	case err != nil:
		return false, err
	case start.IsZero() || c.Alerted || f.Row.Paused:
		return false, f.tx.DeleteDeadline(added.ID)
	}
	return false, f.tx.SaveDeadline(model.Deadline{RunID: added.ID, Slot: run.ScheduledAt, CountsFrom: model.At(start), DueAt: model.At(start.Add(f.DAG.Deadline.Std()))})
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
