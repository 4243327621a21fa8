package bounds_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestEachOfManyPatternsInOneFolderFindsItsOwnFile(t *testing.T) {
	t.Parallel()
	const patterns = 30
	s := rotatest.Serve(t)
	source := "steps:\n"
	for i := range patterns {
		source += fmt.Sprintf("  s%d: {wait: {file: 'in/*-%[1]d.csv', stable_for: 0s}}\n", i)
		s.Write(fmt.Sprintf("in/other-%d.txt", i), "")
	}
	s.Apply("files", source)
	id := s.Rota("trigger", "files")
	s.Write("in/orders-0.csv", "")
	s.AwaitStep(id, "s0", model.Succeeded)
	require.Equal(t, model.Waiting, s.Show(id).Step("s10").State)
	for i := 1; i < patterns; i++ {
		s.Write(fmt.Sprintf("in/orders-%d.csv", i), "")
	}
	run := s.Await(id, model.Succeeded)
	require.Equal(t, s.Path("in/orders-17.csv"), model.Text(run.Step("s17").Outputs["path"]))
}
