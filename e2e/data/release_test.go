package data_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

// record_test.go makes the archives.
func TestTheDataOfEveryReleaseOpensWholeAndItsRunsCarryOn(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(filepath.Join(rotatest.Root(), "e2e", "data", "testdata", "*.tar.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		u := rotatest.NewUser(t)
		u.Rota("restore", archive)
		require.NoError(t, os.Remove(u.Path("data/restored"))) // So that it starts as after an upgrade, with nothing held.
		s := u.Serve()
		require.Contains(t, s.Rota("user", "list"), "ann")
		require.Len(t, rotatest.JSON[[]protocol.DAGSummary](u, "dags", "--state", "active"), 3)

		runs := s.Runs("everything")
		require.Len(t, runs, 5)
		require.Equal(t, "key ***", s.Rota("logs", runs[4].ID, "first"))
		for _, open := range []model.Run{runs[1], runs[0]} {
			s.AwaitStep(open.ID, "ask", model.Waiting)
			s.Rota("approve", open.ID, "ask")
			require.Len(t, s.Await(open.ID, model.Succeeded).Step("first").Attempts, 1)
			require.Equal(t, "7 8", s.Rota("logs", open.ID, "after"))
		}
	}
}
