package runs

import (
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/placement"
)

// findUpstream notes where the steps before a plain one ran. A step with a route keeps that too, for those after it.
func (rt *runTx) findUpstream(step *dag.Step, a *model.Attempt) (err error) {
	if step.Fans() || a.Group == dag.LocalGroup && rt.Placer.OwnQueue != "" { // A server that is alone has one such worker.
		return nil
	}
	if a.Upstream, err = rt.upstreamWorkers(step, a.Group); len(a.Upstream) > 0 && !step.HasRoute() {
		a.Strategy = placement.FollowNeeds
	}
	return err
}

// upstreamWorkers lists the workers of a group that ran any step before this one. Those of the nearest steps come first,
// in the order of needs. Those that only had a share of a fan-out, or that a later step has left, come last.
func (rt *runTx) upstreamWorkers(step *dag.Step, group string) (model.Names, error) {
	var near, far []string
	seen := map[string]bool{}
	for needs := slices.Clone(step.Needs); len(needs) > 0; needs = needs[1:] {
		need := rt.spec.Step(needs[0])
		if seen[need.Name] {
			continue
		}
		seen[need.Name] = true
		if rt.groupOf(need) != group {
			needs = append(needs, need.Needs...)
			continue
		}
		ran, err := rt.tx.WhereStepRan(rt.run.ID, need.Name, group)
		if err != nil {
			return nil, err
		}
		for _, at := range ran {
			if far = append(append(far, at.Worker), at.Upstream...); len(ran) == 1 {
				near = append(near, at.Worker)
			}
		}
		if len(ran) == 0 || need.Fans() { // Any other has told of all before it.
			needs = append(needs, need.Needs...)
		}
	}
	var workers model.Names
	for _, name := range append(near, far...) {
		if !model.IsExecutor(name) && !slices.Contains(workers, name) {
			workers = append(workers, name)
		}
	}
	return workers, nil
}

// move tells a worker which files an attempt must not trust. It is nil if there are none.
func (rt *runTx) move(step *dag.Step, a *model.Attempt) (*model.Move, error) {
	from := placement.LeftBehind(a)
	if len(from) == 0 || step.OldFiles == dag.OldFilesAllow {
		return nil, nil
	}
	move := &model.Move{From: from, RunBegan: rt.run.StartedAt.Time}
	if rt.run.Generation == 1 {
		return move, nil
	}
	began, err := rt.tx.WorkBegan(rt.run.ID) // The steps that a retry has kept are older than its start.
	if !began.IsZero() && began.Before(move.RunBegan) {
		move.RunBegan = began.Time
	}
	return move, err
}
