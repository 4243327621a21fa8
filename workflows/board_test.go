package workflows

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rota/rota/internal/model"
)

func TestEveryStepAndPartOpensOnceInOrderAndWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := make([]Node, rapid.IntRange(1, 12).Draw(t, "steps"))
		parts, widths := make([]int, len(nodes)), make([]int, len(nodes))
		for i := range nodes {
			nodes[i].Name = fmt.Sprint("s", i)
			if i > 0 {
				nodes[i].Needs = rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 0, min(i, 3), rapid.ID).Draw(t, "needs")
			}
			parts[i] = rapid.SampledFrom([]int{0, 0, 1, 5, maxOpen + 50}).Draw(t, "parts")
			widths[i] = rapid.IntRange(0, 3).Draw(t, "width")
		}
		stride := rapid.IntRange(1, 97).Draw(t, "order of ending")

		b, opened, ended, inUse := newBoard(nodes), map[spot]bool{}, map[int]bool{}, map[int]int{}
		var open []spot
		for turn := 0; !b.finished(); turn++ {
			for _, s := range b.take() {
				if opened[s] {
					t.Fatalf("%v opens twice", s)
				}
				for _, need := range nodes[s.step].Needs {
					if !ended[need] {
						t.Fatalf("%v opens before step %d has ended", s, need)
					}
				}
				opened[s], open = true, append(open, s)
				if s.part != model.Whole {
					inUse[s.step]++
				}
				if len(open) > maxOpen || widths[s.step] > 0 && inUse[s.step] > widths[s.step] {
					t.Fatalf("%v passes a limit", s)
				}
			}
			i := turn * stride % len(open)
			if got, want := b.areLast([]Question{b.question(due{spot: open[i]})}), open[i].part == model.Whole && len(ended) == len(nodes)-1; got != want {
				t.Fatalf("%v counts as the last: %t, with %d of %d steps ended", open[i], got, len(ended), len(nodes))
			}
			s := open[i]
			open = append(open[:i], open[i+1:]...)
			if s.part == model.Whole && parts[s.step] > 0 {
				b.split(s.step, sequence(parts[s.step]), 0, widths[s.step])
				continue
			}
			if inUse[s.step]--; s.part == model.Whole || b.endPart(s.step) {
				ended[s.step] = true
				b.endStep(s.step, model.Succeeded)
			}
		}
		total := len(nodes)
		for _, n := range parts {
			total += n
		}
		require.Len(t, opened, total)
		require.Len(t, ended, len(nodes))
	})
}

func sequence(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func TestALaterLegKnowsWhatFailedAndTakesUpWhatWasOpenFirst(t *testing.T) {
	b := newBoard([]Node{
		{Name: "fresh"},
		{Name: "bad", State: model.Lost},
		{Name: "rescue", Needs: []int{1}, State: model.Succeeded},
		{Name: "open", Needs: []int{2}, State: model.Running},
	})
	require.Equal(t, []spot{{3, model.Whole}, {0, model.Whole}}, b.take())
	require.Equal(t, Upstream{Blocker: "bad", Failure: true}, b.steps[3].upstream)
	require.Equal(t, 2, b.left)
}

func TestAStoppingOrLargeGraphHasNoOpening(t *testing.T) {
	nodes := []Node{{Name: "bad", State: model.Failed}, {Name: "next", Needs: []int{0}}, {Name: "later", Needs: []int{1}}}
	require.Equal(t, []Question{{Step: "next", Part: model.Whole, Upstream: Upstream{Blocker: "bad", Failure: true}}}, Graph{Nodes: nodes}.Opening())
	require.Empty(t, Graph{Nodes: nodes, Stopping: true}.Opening())
	require.Empty(t, Graph{Nodes: make([]Node, maxBatch+1)}.Opening())
}

func TestAWideStepLeavesRoomForOthersAndPartsUnderWayAlwaysOpen(t *testing.T) {
	b := newBoard([]Node{{Name: "wide"}, {Name: "resumed"}, {Name: "first"}, {Name: "x", Needs: []int{2}}, {Name: "y", Needs: []int{2}}})
	b.take()
	b.split(0, sequence(2*maxOpen), 0, 0)
	b.take()
	b.split(1, sequence(10), 4, 0)
	require.Len(t, b.take(), 4)
	b.endStep(2, model.Succeeded)
	require.Len(t, b.take(), 2)
}
