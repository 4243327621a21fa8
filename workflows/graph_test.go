package workflows

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rota/rota/internal/model"
)

func (g *graph) openAll(stopping bool) (opened []*step) {
	for s := g.next(stopping); s != nil; s = g.next(stopping) {
		opened = append(opened, s)
	}
	return opened
}

func TestEveryStepOpensOnceInOrderAndWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		linked := rapid.IntRange(1, 12).Draw(t, "steps")
		nodes := make([]Node, linked+rapid.SampledFrom([]int{0, 0, maxOpen + 50}).Draw(t, "further steps with no needs"))
		for i := range nodes {
			if nodes[i].Name = fmt.Sprint("s", i); i > 0 && i < linked {
				nodes[i].Needs = rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 0, min(i, 3), rapid.ID).Draw(t, "needs")
			}
		}
		stride := rapid.IntRange(1, 97).Draw(t, "order of ending")

		g, opened, ended := newGraph(nodes), map[string]bool{}, map[string]bool{}
		var open []*step
		for turn := 0; !g.finished(false); turn++ {
			for _, s := range g.openAll(false) {
				if opened[s.Name] {
					t.Fatalf("%s opens twice", s.Name)
				}
				for _, need := range s.Needs {
					if !ended[nodes[need].Name] {
						t.Fatalf("%s opens before step %d has ended", s.Name, need)
					}
				}
				if opened[s.Name], open = true, append(open, s); len(open) > maxOpen {
					t.Fatalf("%s passes the limit", s.Name)
				}
			}
			i := turn * stride % len(open)
			ended[open[i].Name] = true
			g.end(open[i], model.Succeeded)
			open = slices.Delete(open, i, i+1)
		}
		require.Len(t, ended, len(nodes))
	})
}

func TestALaterExecutionKnowsWhatFailedAndTakesUpWhatWasOpenFirst(t *testing.T) {
	g := newGraph([]Node{
		{Name: "fresh"},
		{Name: "bad", State: model.Lost},
		{Name: "rescue", Needs: []int{1}, State: model.Succeeded},
		{Name: "open", Needs: []int{2}, State: model.Running},
	})
	require.Equal(t, []*step{g.steps[3], g.steps[0]}, g.openAll(false))
	require.Equal(t, Upstream{Blocker: "bad", Failure: true}, g.steps[3].upstream)
}

func TestAStoppingRunOpensOnlyWhatWasOpen(t *testing.T) {
	g := newGraph([]Node{{Name: "fresh"}, {Name: "open", State: model.Running}, {Name: "next", Needs: []int{1}}})
	require.False(t, g.finished(true))
	require.Equal(t, []*step{g.steps[1]}, g.openAll(true))
	require.False(t, g.finished(true))
	g.end(g.steps[1], model.Cancelled)
	require.Empty(t, g.openAll(true))
	require.True(t, g.finished(true))
}

func TestAFailureReachesAllThatFollowAndASkipOnlyTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		first         Node
		second, third Upstream
	}{
		"success":   {Node{State: model.Succeeded}, Upstream{}, Upstream{}},
		"failure":   {Node{State: model.TimedOut}, Upstream{"first", true}, Upstream{"first", true}},
		"tolerated": {Node{State: model.Failed, ContinueOnError: true}, Upstream{}, Upstream{}},
		"skip":      {Node{State: model.Skipped}, Upstream{Blocker: "first"}, Upstream{}},
	} {
		c.first.Name = "first"
		g := newGraph([]Node{c.first, {Name: "second", Needs: []int{0}, State: model.Succeeded}, {Name: "third", Needs: []int{1}}})
		require.Equal(t, []Upstream{c.second, c.third}, []Upstream{g.steps[1].upstream, g.steps[2].upstream}, name)
	}
}
