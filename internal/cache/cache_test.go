package cache

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheLeastRecentlyUsedValuesMakeRoom(t *testing.T) {
	c := New[string, int](10_000)
	c.Add("a", 1, 3000)
	c.Add("b", 2, 3000)
	c.Add("b", 3, 3000)
	c.Add("c", 4, 3000)
	c.Get("a")
	c.Add("d", 5, 3000)
	require.Equal(t, []string{"c", "a", "d"}, c.entries.Keys())

	c.Add("vast", 6, 50_000)
	c.Add("e", 7, 1000)
	require.Equal(t, []string{"vast", "e"}, c.entries.Keys())
	c.Add("vast too", 8, 50_000)
	require.Equal(t, []string{"e", "vast too"}, c.entries.Keys())
}

func TestOnlyValuesInUseOutlastTwoSweeps(t *testing.T) {
	c := New[string, int](10_000)
	c.Add("used", 1, 1)
	c.Add("idle", 2, 1)
	c.DropIdle()
	c.Get("used")
	c.DropIdle()
	value, found := c.Get("used")
	require.True(t, found)
	require.Equal(t, 1, value)
	_, found = c.Get("idle")
	require.False(t, found)
}
