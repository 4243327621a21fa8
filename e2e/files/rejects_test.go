package files

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestBadRowsAreLoggedWhenTheirFileGoesWithTheFolder(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apply(s.User, "in.csv", "n\n1\nfirst\nsecond\n", "job.yaml", `
steps:
  load:
    uses: copy
    with: {from: {file: in.csv}, to: {file: out.jsonl}, types: {n: int}, rejects: {file: bad.csv, max: 1}}
    produces: [out.jsonl, bad.csv]
`)
	failed := run(s.User, "job", model.Failed)
	require.Contains(t, failed.Reason, "the log lists the first bad rows")
	require.Contains(t, s.Rota("logs", failed.ID, "load"), "file=in.csv line=3")
}
