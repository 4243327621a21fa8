package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

// past is what has become of the dates of a backfill, sorted so that each slot looks at few runs.
type past struct {
	Upstream
	now       time.Time
	rerun     bool
	set       []string // The parameters that the request or any of the triggers sets.
	forgotten []string

	at                map[int64][]model.RunSummary
	ofDate, deletedOf map[string][]model.RunSummary
}

func newPast(u Upstream, h History, request protocol.BackfillRequest, now time.Time) past {
	p := past{
		Upstream: u, now: now, rerun: request.Rerun, set: slices.Collect(maps.Keys(request.Params)), forgotten: h.Forgotten,
		at: map[int64][]model.RunSummary{}, ofDate: map[string][]model.RunSummary{}, deletedOf: map[string][]model.RunSummary{},
	}
	for _, trigger := range u.spec.Schedule {
		p.set = slices.AppendSeq(p.set, maps.Keys(trigger.Params))
	}
	for _, run := range h.Runs {
		p.at[run.ScheduledAt.Unix()] = append(p.at[run.ScheduledAt.Unix()], run)
		p.ofDate[run.Date] = append(p.ofDate[run.Date], run)
		if run.Deleted() && bySchedule(run.Cause) {
			p.deletedOf[run.Date] = append(p.deletedOf[run.Date], run)
		}
	}
	return p
}

// whyPassOver is empty for a slot that is to run with the wanted parameters.
func (p past) whyPassOver(n Need, wanted model.Params) string {
	runs := p.at[n.At.Unix()]
	_, forgotten := slices.BinarySearch(p.forgotten, n.Date)
	if forgotten && len(runs) == 0 && !p.rerun {
		return "retention has deleted a successful run of that date"
	}
	if n.alone {
		runs = slices.Concat(runs, p.ofDate[n.Date])
	}
	stands := func(run model.RunSummary) bool { return p.ranFor(n, run, p.now) && p.sameWork(run, wanted) }
	if open, found := newest(runs, func(run model.RunSummary) bool { return !run.State.Ended() && stands(run) }); found {
		return "run " + open.RunID + " is " + string(open.State)
	}
	run, found := newest(runs, stands)
	if !found { // Scheduled runs in a row share a tombstone.
		run, _ = newest(p.deletedOf[n.Date], func(run model.RunSummary) bool { return covers(run, n) && p.sameWork(run, wanted) })
	}
	switch {
	case p.rerun || run.State != model.Succeeded:
		return ""
	case run.Deleted():
		return "it has succeeded, and retention has deleted the run"
	}
	return "run " + run.RunID + " has succeeded"
}

// sameWork lets a run differ only where a default has changed since.
func (p past) sameWork(run model.RunSummary, wanted model.Params) bool {
	for name, had := range run.Params {
		if had != wanted[name] && (slices.Contains(p.set, name) || slices.Contains(run.Overrides, name)) {
			return false
		}
	}
	return true
}
