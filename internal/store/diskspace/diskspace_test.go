package diskspace

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFilesAndLogsGiveOutBeforeRuns(t *testing.T) {
	const mb, gb = 1 << 20, 1 << 30
	for name, c := range map[string]struct {
		space
		files, logs, runs bool
	}{
		"plenty":                       {space{100 * gb, 2 * gb, Unused{}}, true, true, true},
		"a large disk keeps 1 GiB":     {space{100 * gb, 1 * gb, Unused{}}, false, false, true},
		"a small one keeps less":       {space{2 * gb, 200 * mb, Unused{}}, true, true, true},
		"logs have been deleted":       {space{100 * gb, 900 * mb, Unused{Store: 5 * gb}}, false, true, true},
		"full":                         {space{100 * gb, 31 * mb, Unused{}}, false, false, false},
		"only the store has room":      {space{100 * gb, 31 * mb, Unused{Store: 5 * gb}}, false, false, false},
		"runs have been deleted":       {space{100 * gb, 31 * mb, Unused{5 * mb, 5 * mb}}, false, false, true},
		"no room for SQLite's own log": {space{100 * gb, mb, Unused{5 * gb, 5 * gb}}, false, false, false},
	} {
		require.Equal(t, []bool{c.files, c.logs, c.runs}, []bool{c.takesFile(mb), c.takesLog(mb), c.takesRuns()}, name)
	}
}

func TestNoDiskHoldsAnExabyteButNoGuardMinds(t *testing.T) {
	require.ErrorIs(t, New(t.TempDir()).RoomForFile(1<<60), ErrLow)
	require.NoError(t, (*Guard)(nil).RoomForFile(1<<60))
	require.NoError(t, (*Guard)(nil).RoomForLog(1<<60))
}
