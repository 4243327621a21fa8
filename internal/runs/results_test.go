package runs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

func TestAStepThatWouldReadTooMuchOfAnothersOutputsFailsAndSaysWhatToDo(t *testing.T) {
	w := setup(t, `
steps:
  wide: {for_each: [], run: x}
  a: {needs: wide, if: len(steps.wide.outputs) > 0, run: x}
  b: {needs: wide, if: steps.wide.state == "failed", run: x}`)
	ref := w.started()
	outputs := model.Outputs{"bulk": model.JSON(strings.Repeat("x", 8<<20))} // Fewer and larger than a step could give.
	for i := range 33 {
		require.NoError(t, w.Store.Update(t.Context(), func(tx *store.Tx) error {
			return tx.SavePart(model.Part{RunID: ref.Run, Step: "wide", Index: i, State: model.Succeeded, Outputs: outputs})
		}))
	}
	begun := w.place(workflows.Batch{RunRef: ref, Steps: []workflows.StepRequest{{Step: "a"}, {Step: "b"}}}).Steps
	require.Equal(t, model.Failed, begun[0].Result.State)
	require.Contains(t, begun[0].Result.Reason, "of step wide come to over 256 MiB; read only those that it needs")
	require.Equal(t, model.Skipped, begun[1].Result.State)
}
