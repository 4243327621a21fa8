package workflows

import (
	"slices"

	"github.com/rota/rota/internal/model"
)

// Together these keep a run below Temporal's limit of 2,000 pending activities.
// Parts stop short of the whole, so that a wide step leaves room for other steps.
const maxOpen, maxOpenForParts = 1000, 700

// A graph knows which steps may start. It has no effects, and no order but that of its input.
type graph struct {
	steps []*step
	ready []*step // Their needs have ended.
	open  int     // Steps, and the parts of each beyond its first.
}

type step struct {
	Node
	upstream  Upstream
	followers []*step
	unmet     int
}

func newGraph(nodes []Node) *graph {
	g := &graph{steps: make([]*step, len(nodes))}
	var roots []*step
	for i, node := range nodes {
		if g.steps[i] = (&step{Node: node, unmet: len(node.Needs)}); len(node.Needs) == 0 {
			roots = append(roots, g.steps[i])
		}
	}
	for _, s := range g.steps {
		for _, need := range s.Needs {
			g.steps[need].followers = append(g.steps[need].followers, s)
		}
	}
	g.reach(roots)
	// What an earlier execution left open goes first.
	resumed := slices.DeleteFunc(slices.Clone(g.ready), (*step).fresh)
	g.ready = append(resumed, slices.DeleteFunc(g.ready, func(s *step) bool { return !s.fresh() })...)
	return g
}

func (s *step) fresh() bool { return s.State == "" }

// reach makes steps ready, passing through those that have already ended.
func (g *graph) reach(steps []*step) {
	for ; len(steps) > 0; steps = steps[1:] {
		s := steps[0]
		if !s.State.Ended() {
			g.ready = append(g.ready, s)
			continue
		}
		for _, follower := range s.followers {
			follower.upstream = s.passOn(follower.upstream)
			if follower.unmet--; follower.unmet == 0 {
				steps = append(steps, follower)
			}
		}
	}
}

// passOn adds an ended step to what a follower knows of those before it. A failure reaches all that
// follow, even through a step that ran because of it; a skip reaches only the next.
func (s *step) passOn(known Upstream) Upstream {
	switch {
	case known.Failure:
		return known
	case s.State.Failure() && !s.ContinueOnError:
		return Upstream{Blocker: s.Name, Failure: true}
	case s.upstream.Failure:
		return s.upstream
	case known.Blocker == "" && s.State != model.Succeeded && !s.State.Failure():
		return Upstream{Blocker: s.Name}
	}
	return known
}

// next opens a ready step, if there is room. A run that is stopping opens only those that it has to see to their end.
func (g *graph) next(stopping bool) *step {
	if !g.hasReady(stopping) || g.open >= maxOpen {
		return nil
	}
	s := g.ready[0]
	g.ready = g.ready[1:]
	g.open++
	return s
}

func (g *graph) hasReady(stopping bool) bool {
	return len(g.ready) > 0 && (!stopping || !g.ready[0].fresh())
}

func (g *graph) end(s *step, state model.State) {
	g.open--
	s.State = state
	g.reach([]*step{s})
}

func (g *graph) finished(stopping bool) bool { return g.open == 0 && !g.hasReady(stopping) }
