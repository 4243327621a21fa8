package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAnUnbrokenWaitInTheBacklogIsForgiven(t *testing.T) {
	trigger, seen := triggerRef{"job", "key"}, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	b := backlog{seen: map[triggerRef]time.Time{}}
	due := map[triggerRef]struct{}{trigger: {}}
	require.Len(t, b.add(due, seen), 1)
	now := seen
	for range 60 {
		now = now.Add(time.Second)
		require.Empty(t, b.add(due, now), "it is fired once at a time")
	}
	require.Equal(t, seen, b.seenAt(trigger, now))

	thawed := now.Add(time.Hour)
	require.Equal(t, thawed, b.seenAt(trigger, thawed), "a frozen server has not been watching")
	b.add(nil, thawed)
	require.Equal(t, thawed, b.seenAt(trigger, thawed))

	b.remove([]triggerRef{trigger}, nil)
	require.Len(t, b.add(due, thawed), 1)
}
