package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// followNeeds is the strategy of an attempt that goes to its Upstream, where the files are that it may read.
const followNeeds = "needs"

// A worker that has been sent an attempt this often, and has not taken it, is no longer waited for.
const maxUntaken = 3

// findUpstream notes where the steps before a plain one ran. A step with a route keeps that too, for those after it.
func (b *book) findUpstream(step *dag.Step, a *model.Attempt) (err error) {
	if step.Fans() || a.Group == dag.LocalGroup && b.OwnQueue != "" { // A server that is alone has one such worker.
		return nil
	}
	if a.Upstream, err = b.upstreamWorkers(step, a.Group); len(a.Upstream) > 0 && !step.HasRoute() {
		a.Strategy = followNeeds
	}
	return err
}

// upstreamWorkers lists the workers of a group that ran any step before this one. Those of the nearest steps come first,
// in the order of needs. Those that only had a share of a fan-out, or that a later step has left, come last.
func (b *book) upstreamWorkers(step *dag.Step, group string) (model.Names, error) {
	var near, far []string
	seen := map[string]bool{}
	for needs := slices.Clone(step.Needs); len(needs) > 0; needs = needs[1:] {
		need := b.spec.Step(needs[0])
		if seen[need.Name] {
			continue
		}
		seen[need.Name] = true
		if b.groupOf(need) != group {
			needs = append(needs, need.Needs...)
			continue
		}
		ran, err := b.tx.WhereStepRan(b.run.ID, need.Name, group)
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

// followed gives the first of an attempt's Upstream that can run it, or may soon.
func (f fleet) followed(a *model.Attempt) (member, bool) {
	for _, name := range a.Upstream {
		if m, unfit := f.fit(a, name); unfit == "" && a.Strategy == followNeeds {
			return m, true
		}
	}
	return member{}, false
}

// fit finds a worker, or completes the sentence that says why an attempt cannot wait for it.
func (f fleet) fit(a *model.Attempt, name string) (m member, unfit string) {
	i := slices.IndexFunc(f.members, func(m member) bool { return m.Name == name })
	if i < 0 {
		return m, "has left the group"
	}
	switch m = f.members[i]; {
	case m.Stopped:
		return m, "has stopped"
	case f.gone(name):
		return m, "is lost"
	case m.Draining:
		return m, "is draining"
	case m.Disabled:
		return m, "is disabled"
	case !slices.Contains(m.Handlers, a.Handler) && a.Handler == model.ScriptHandler:
		return m, "runs no scripts"
	case !slices.Contains(m.Handlers, a.Handler):
		return m, "lacks the handler " + a.Handler
	case name == a.Avoid && a.Placement >= maxUntaken:
		return m, "does not take it"
	}
	return m, ""
}

// describeMove says why an attempt that has been given a worker may miss files of the steps before it, if it may.
func (f fleet) describeMove(a *model.Attempt) string {
	switch others := leftBehind(a); {
	case len(others) == 0:
		return ""
	case a.Worker == a.Upstream[0]:
		return fmt.Sprintf("it goes to worker %s, but steps before it also ran on %s, whose files stay there", a.Worker, strings.Join(others, ", "))
	}
	_, unfit := f.fit(a, a.Upstream[0])
	return fmt.Sprintf("it moves to worker %s, since worker %s, which ran the steps before it, %s; their files stay there", a.Worker, a.Upstream[0], unfit)
}

// leftBehind lists the workers that an attempt would have followed, other than the one that it has.
func leftBehind(a *model.Attempt) []string {
	if a.Strategy != followNeeds {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Upstream), func(name string) bool { return name == a.Worker })
}

// move tells a worker which files an attempt must not trust. It is nil if there are none.
func (b *book) move(step *dag.Step, a *model.Attempt) (*model.Move, error) {
	from := leftBehind(a)
	if len(from) == 0 || step.OldFiles == dag.OldFilesAllow {
		return nil, nil
	}
	move := &model.Move{From: from, RunBegan: b.run.StartedAt.Time}
	if b.run.Generation == 1 {
		return move, nil
	}
	began, err := b.tx.WorkBegan(b.run.ID) // The steps that a retry has kept are older than its start.
	if !began.IsZero() && began.Before(move.RunBegan) {
		move.RunBegan = began.Time
	}
	return move, err
}
