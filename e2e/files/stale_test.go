package files

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestAnOlderFileNeverPassesForAStepsWork(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apply(s.User, "sample.txt", "old", "job.yaml", `
steps:
  export: {run: 'touch raw.txt total.txt kept.txt', produces: "*.txt"}
  add: {needs: export, for_each: [1, 2], run: 'echo "$ROTA_ITEM" >> total.txt', produces: total.txt}
  clean: {needs: add, run: exit 1, produces: [raw.txt, sample.txt]}
  use: {needs: clean, run: 'echo "saw $(echo *.txt)."'}
`)
	id := run(s.User, "job", model.Failed).ID
	s.Rota("mark-done", id, "clean", "--reason", "by hand")
	s.Await(id, model.Succeeded)
	require.Contains(t, s.Rota("logs", id, "use"), "saw kept.txt total-00000.txt total-00001.txt.")
}
