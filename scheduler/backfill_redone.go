package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// redone is the runs that a plan has for one DAG, oldest first, and by the slot or the date that each stands for.
type redone struct {
	*plannedDAG
	runs   []*plannedSlot
	at     map[int64][]*plannedSlot
	ofDate map[string][]*plannedSlot
}

func newRedone(d *plannedDAG, slots []*plannedSlot) redone {
	input := redone{d, slots, map[int64][]*plannedSlot{}, map[string][]*plannedSlot{}}
	for _, slot := range slots {
		at, date := slot.run.ScheduledAt.Unix(), slot.run.Date
		input.at[at], input.ofDate[date] = append(input.at[at], slot), append(input.ofDate[date], slot)
	}
	return input
}

// reach bounds the slots of a follower that may count these runs.
func (input redone) reach(follower *dag.Spec) (from, until time.Time) {
	first, last := input.runs[0].run, input.runs[len(input.runs)-1].run
	from, _ = input.upstream.reach(first, false)
	_, until = input.upstream.reach(last, false)
	var margin time.Duration
	for _, step := range follower.WaitsFor(input.Name) {
		if step.Wait.Date != "" { // How far it looks may vary over a month, as for the first of the last one.
			first.Params, _ = follower.ResolveParams(nil)
			margin = max(margin, midnight(awaitedPeriod(follower, step, first).Date).Sub(midnight(first.Date)).Abs()+32*day)
		}
	}
	return from.Add(-margin), until.Add(margin)
}

// appendNeeded adds those of the runs that count for a run of a follower.
func (input redone) appendNeeded(needed []*plannedSlot, follower *dag.Spec, run model.Run) []*plannedSlot {
	var periods []Period
	if slices.Contains(follower.After, input.Name) {
		periods = append(periods, periodOf(follower, run))
	}
	for _, step := range follower.WaitsFor(input.Name) {
		if periods = append(periods, awaitedPeriod(follower, step, run)); run.Cause == model.ByParent && step.Wait.Date == "" {
			periods = append(periods, Period{run.Date, run.IntervalStart.Time, run.IntervalEnd.Time}) // If a schedule began the chain.
		}
	}
	has := map[*plannedSlot]bool{}
	for _, slot := range needed {
		has[slot] = true
	}
	for _, p := range periods {
		for _, n := range input.upstream.Needs(p, input.runs[0].run.IntervalStart.Time, maxWithDownstream) {
			slots := input.at[n.At.Unix()]
			if n.At.IsZero() {
				slots = input.ofDate[n.Date]
			}
			for _, slot := range slots {
				if !has[slot] && input.upstream.counts(n, model.RunSummary{Params: slot.run.Params}) {
					needed, has[slot] = append(needed, slot), true
				}
			}
		}
	}
	return needed
}

// awaitedPeriod foretells what a wait will ask for. A date that only the run itself can work out is taken to be its own.
func awaitedPeriod(spec *dag.Spec, step *dag.Step, run model.Run) Period {
	if step.Wait.Date == "" {
		return periodOf(spec, run)
	}
	text, _ := step.Wait.Date.Text(dag.Scope{Spec: spec, Params: run.Params, Run: dag.RunFacts{
		DAG: spec.Name, Date: run.Date, Attempt: 1, ScheduledAt: run.ScheduledAt.Time, IntervalStart: run.IntervalStart.Time, IntervalEnd: run.IntervalEnd.Time,
	}})
	date, _ := dag.ParseDate(text)
	return Period{Date: cmp.Or(date, run.Date)}
}
