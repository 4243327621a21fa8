package workflows

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
)

func replay(run func(workflow.Context, converter.EncodedValues) (model.Result, error), file string) error {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterDynamicWorkflow(run, workflow.DynamicRegisterOptions{})
	return replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), file)
}

// The histories are those of real runs; e2e/data records them. Never replace one that a release has written:
// if this test fails, guard the change with workflow.GetVersion.
func TestSavedHistoriesReplay(t *testing.T) {
	files, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	changed := func(ctx workflow.Context, args converter.EncodedValues) (model.Result, error) {
		if err := workflow.Sleep(ctx, 1); err != nil {
			return model.Result{}, err
		}
		return runAnyDAG(ctx, args)
	}
	for _, file := range files {
		require.NoError(t, replay(runAnyDAG, file), file)
		require.Error(t, replay(changed, file), "%s would not notice a change", file)
	}
}
