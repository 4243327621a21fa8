package workflows

import (
	"slices"

	"github.com/rota/rota/internal/model"
)

// Together these keep a run below Temporal's limit of 2,000 pending activities.
// Parts stop short of the whole, so that a wide step leaves room for other steps.
const maxOpen, maxOpenForParts = 1000, 700

// spot is a step, or one part of it.
type spot struct {
	step int
	part int // Or model.Whole.
}

// A board knows which steps and parts may open. It has no effects, and no order but that of its input.
type board struct {
	steps  []boardStep
	byName map[string]int
	ready  []int // Steps whose needs have ended.
	fans   []int // Open steps with parts that have not opened.
	open   int   // Counts a step with parts by those parts.
	left   int   // Steps that have not ended.
	frozen bool  // Nothing more opens.
}

type boardStep struct {
	Node
	upstream  Upstream
	followers []int
	unmet     int

	unopened     []int
	underWay     int // How many of unopened an earlier leg opened.
	width, inUse int
}

func newBoard(nodes []Node) *board {
	b := &board{steps: make([]boardStep, len(nodes)), byName: make(map[string]int, len(nodes))}
	var roots []int
	for i, node := range nodes {
		b.steps[i].Node, b.steps[i].unmet, b.byName[node.Name] = node, len(node.Needs), i
		for _, need := range node.Needs {
			b.steps[need].followers = append(b.steps[need].followers, i)
		}
		if len(node.Needs) == 0 {
			roots = append(roots, i)
		}
		if !node.State.Ended() {
			b.left++
		}
	}
	b.reach(roots)
	// What was open in the last leg goes first.
	notOpen := func(step int) int {
		if b.steps[step].State == "" {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(b.ready, func(x, y int) int { return notOpen(x) - notOpen(y) })
	return b
}

// reach makes steps ready, passing through those that have already ended.
func (b *board) reach(steps []int) {
	for ; len(steps) > 0; steps = steps[1:] {
		step := &b.steps[steps[0]]
		if !step.State.Ended() {
			b.ready = append(b.ready, steps[0])
			continue
		}
		for _, index := range step.followers {
			follower := &b.steps[index]
			follower.upstream = step.passOn(follower.upstream)
			if follower.unmet--; follower.unmet == 0 {
				steps = append(steps, index)
			}
		}
	}
}

// passOn adds an ended step to what a follower knows of those before it. A failure reaches all that
// follow, even through a step that ran because of it; a skip reaches only the next.
func (s *boardStep) passOn(known Upstream) Upstream {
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

// take opens all that there is room for.
func (b *board) take() (opened []spot) {
	if b.frozen {
		return nil
	}
	for ; len(b.ready) > 0 && b.open < maxOpen; b.open++ {
		opened, b.ready = append(opened, spot{b.ready[0], model.Whole}), b.ready[1:]
	}
	for _, index := range b.fans {
		step := &b.steps[index]
		// A step's first part takes the step's own place, so every open step makes headway.
		for len(step.unopened) > 0 && (step.inUse == 0 || step.underWay > 0 || step.inUse < step.width && b.open < maxOpenForParts) {
			step.underWay--
			if step.inUse++; step.inUse > 1 {
				b.open++
			}
			opened, step.unopened = append(opened, spot{index, step.unopened[0]}), step.unopened[1:]
		}
	}
	b.fans = slices.DeleteFunc(b.fans, func(index int) bool { return len(b.steps[index].unopened) == 0 })
	return opened
}

func (b *board) question(d due) Question {
	step := &b.steps[d.step]
	return Question{step.Name, d.part, step.upstream, d.returned}
}

// areLast reports whether questions, each about another spot, take in every step that has not ended.
func (b *board) areLast(questions []Question) bool {
	return len(questions) == b.left && !slices.ContainsFunc(questions, func(q Question) bool { return q.Part != model.Whole })
}

// split gives an open step its parts. A width of 0 sets no limit.
func (b *board) split(index int, parts []int, underWay, width int) {
	if width == 0 {
		width = maxOpen
	}
	step := &b.steps[index]
	step.unopened, step.underWay, step.width = parts, underWay, width
	b.fans = append(b.fans, index)
}

// endPart reports whether the step has no more parts to wait for.
func (b *board) endPart(index int) (last bool) {
	step := &b.steps[index]
	if step.inUse--; step.inUse > 0 {
		b.open--
	}
	return step.inUse == 0 && (len(step.unopened) == 0 || b.frozen)
}

func (b *board) endStep(index int, state model.State) {
	b.open--
	b.left--
	b.steps[index].State = state
	b.reach([]int{index})
}

// finished reports whether nothing is open, and nothing can open.
func (b *board) finished() bool { return b.open == 0 && (len(b.ready) == 0 || b.frozen) }
