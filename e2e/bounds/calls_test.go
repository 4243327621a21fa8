// Package bounds_test checks that nothing in a server grows without bound.
package bounds_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// nested starts a run that calls middle twice, each of which calls leaf five times. A leaf waits for the event go.
func nested(t *testing.T, limit string) (s *rotatest.Server, root string) {
	s = rotatest.Serve(t, "--max-called", limit)
	s.Apply("leaf", `{params: {name: {}}, steps: {a: {wait: {event: go, key: "${{ params.name }}"}}}}`)
	s.Apply("middle", `{params: {name: {}}, steps: {each: {for_each: [1, 2, 3, 4, 5], call: {dag: leaf, params: {name: "${{ params.name }}${{ item }}"}}}}}`)
	s.Apply("top", `steps: {each: {for_each: [a, b], call: {dag: middle, params: {name: "${{ item }}"}}}}`)
	return s, s.Rota("trigger", "top")
}

// awaitOpenLeaves waits until both middle runs have asked to call all their leaves, and so many are open.
func awaitOpenLeaves(s *rotatest.Server, want int) (names []string) {
	rotatest.Eventually(s.T, "the calls have settled", func() bool {
		asked := 0
		for _, middle := range s.Runs("middle") {
			asked += s.Show(middle.ID).Step("each").PartStates[model.Running]
		}
		names = nil
		for _, leaf := range s.Runs("leaf") {
			if !leaf.State.Ended() {
				names = append(names, leaf.Params["name"])
			}
		}
		return asked == 10 && len(names) == want
	})
	return names
}

func TestNestedCallsWaitAtTheLimitAndEachRunsOnce(t *testing.T) {
	t.Parallel()
	s, root := nested(t, "1")
	require.ElementsMatch(t, []string{"a1", "b1"}, awaitOpenLeaves(s, 2), "each step has one under way, whatever the limit")
	require.Contains(t, s.Rota("show", s.Runs("middle")[0].ID), "waiting for a called run to end: run "+root+" has 1 open below it")

	s.Kill()
	s.Start()
	for _, name := range strings.Fields("a5 a4 a3 a2 a1 b1 b2 b3 b4 b5") {
		s.Rota("event", "go", "--key", name)
	}
	s.Await(root, model.Succeeded)
	require.Len(t, s.Runs("leaf"), 10)
}

func TestTheRoomThatOneCallerLeavesGoesToAnother(t *testing.T) {
	t.Parallel()
	s, root := nested(t, "7")
	var first, second model.Run
	rotatest.Eventually(t, "a call waits", func() bool {
		for i, middle := range s.Runs("middle") {
			if strings.Contains(s.Rota("show", middle.ID), "--max-called") && len(s.Runs("middle")) == 2 {
				first, second = s.Runs("middle")[1-i], s.Runs("middle")[i]
			}
		}
		return second.ID != ""
	})
	s.Rota("cancel", first.ID)
	s.Await(first.ID, model.Cancelled)
	rotatest.Eventually(t, "the other calls all its leaves", func() bool {
		called := 0
		for _, leaf := range s.Runs("leaf") {
			if leaf.Parent == second.ID {
				called++
			}
		}
		return called == 5
	})
	s.Rota("cancel", root)
	s.Await(root, model.Cancelled)
}

func TestNestedCallsOnAClusterAllEndWithOneAtATime(t *testing.T) {
	t.Parallel()
	c := rotatest.NewUser(t).StartCluster(2, "--max-called", "1")
	c.Apply("leaf", `steps: {a: {run: 'echo once >> "$WORK/ran"'}}`)
	c.Apply("middle", `steps: {each: {for_each: [1, 2, 3, 4], call: leaf}}`)
	c.Apply("top", `steps: {each: {for_each: [a, b, c], call: middle}}`)
	c.Await(c.Rota("trigger", "top"), model.Succeeded)
	require.Len(t, c.Lines("ran"), 12)
	next := map[string]model.Run{} // By caller. The list has the newest first.
	for _, leaf := range c.Runs("leaf") {
		if later, has := next[leaf.Parent]; has {
			require.False(t, later.StartedAt.Before(leaf.EndedAt.Time), "%s began before %s ended", later.ID, leaf.ID)
		}
		next[leaf.Parent] = leaf
	}
}
