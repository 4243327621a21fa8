package runs

import (
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// yieldIfOnlyWaiting gives up the run's place under max_running while it has no work to do. A backfill's run does that for
// live runs, and one that waits for another date of its own DAG for the run of that date.
func (rt *runTx) yieldIfOnlyWaiting() error {
	run := &rt.run
	mayYield := run.Backfill != "" && (run.HeldBy != "" || rt.spec.MayWait()) || rt.spec.WaitsForItself()
	if !mayYield || rt.spec.MaxRunning == 0 || run.Yielded || run.Cause == model.ByCall || run.State != model.Running || rt.stopping() {
		return nil
	}
	open, err := rt.tx.OpenAttempts(run.ID)
	forOwnDAG := func(a model.Attempt) bool {
		return rt.spec.Step(a.Step).Wait != nil && rt.spec.Step(a.Step).Wait.DAG == run.DAG
	}
	if err != nil || len(open) == 0 || slices.ContainsFunc(open, works) || run.Backfill == "" && !slices.ContainsFunc(open, forOwnDAG) {
		return err
	}
	steps, err := rt.tx.Steps(run.ID)
	if err != nil || hasStepToBegin(rt.spec, steps, open) {
		return err
	}
	return rt.Scheduler.Yield(rt.tx, run)
}

// works is false for an attempt that waits for a time, a person, an event, a file or a DAG.
func works(a model.Attempt) bool {
	return a.Phase != model.Pending && (a.Phase != model.Parked || a.WaitKind() == model.WaitCall)
}

func hasStepToBegin(spec *dag.Spec, steps map[string]model.Step, open []model.Attempt) bool {
	begun := map[string]bool{}
	for _, a := range open {
		begun[a.Step] = true
	}
	unfinished := func(name string) bool { return !steps[name].State.Ended() }
	return slices.ContainsFunc(spec.Steps, func(step *dag.Step) bool {
		return unfinished(step.Name) && !begun[step.Name] && !slices.ContainsFunc(step.Needs, unfinished)
	})
}

// reclaimFor has a run that has yielded take a place again before an attempt does work, and reports whether it must wait for one.
func (rt *runTx) reclaimFor(step *dag.Step, a *model.Attempt) (waits bool, err error) {
	if !rt.run.Yielded || a.Handler == "" && step.Call == nil {
		return false, nil
	}
	if err := rt.Scheduler.Reclaim(rt.tx, &rt.run); err != nil || !rt.run.Yielded {
		return false, err
	}
	return true, rt.tx.SetWaiting(a, "waiting for the run that took its place to end (max_running)")
}
