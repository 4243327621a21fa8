package bounds_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestFloodsOfLogsAreStoredSmallAndReadWholeAfterARestore(t *testing.T) {
	t.Parallel()
	const rows = 50_000
	s := rotatest.Serve(t)
	s.Worker("etl", "w1")
	s.Typing("hunter22").Rota("secret", "set", "PASSWORD")
	s.Apply("flood", fmt.Sprintf(`
steps:
  load:
    group: etl
    for_each: ${{ 1..12 }}
    env: {PASSWORD: "${{ secrets.PASSWORD }}", N: "${{ item }}"}
    run: seq -f "item $N, with the password $PASSWORD, loaded row %%.0f of the table" %d`, rows))
	run := s.Await(s.Rota("trigger", "flood"), model.Succeeded)
	s.Rota("backup", "all.tar.gz")
	s.Stop()
	s.Rota("restore", "all.tar.gz", "--force")
	stored, err := os.Stat(s.Path("data/rota.db"))
	require.NoError(t, err)
	s.Start()

	var want strings.Builder
	for row := range rows {
		fmt.Fprintf(&want, "item 12, with the password ***, loaded row %d of the table\n", row+1)
	}
	require.True(t, want.String() == s.Try("logs", run.ID, "load", "--part", "11").Stdout)
	require.Less(t, stored.Size(), int64(12*want.Len()/5))
	require.Contains(t, s.Rota("search", "item 7, with the password ***, loaded ROW 43210 "), run.ID)
}
