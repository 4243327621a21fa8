package worker

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

type lastCheckpoint struct {
	Recorder
	value json.RawMessage
}

func (l *lastCheckpoint) Checkpoint(_ context.Context, value json.RawMessage) error {
	l.value = value
	return nil
}

func TestACheckpointsPathsLeadToTheNextAttemptsFolder(t *testing.T) {
	var saved lastCheckpoint
	const paths = `["/w/step-1/a", "/w/step-12/a", "see /w/step-1/a"]`
	outputs, err := runIn("/w/step-1", Attempt{Recorder: &saved}, func(a Attempt) (model.Outputs, error) {
		require.Empty(t, a.Checkpoint)
		return model.Outputs{"paths": []byte(paths)}, a.Recorder.Checkpoint(t.Context(), []byte(paths))
	})
	require.NoError(t, err)
	require.Equal(t, `["a", "/w/step-12/a", "see /w/step-1/a"]`, string(outputs["paths"]))
	_, _ = runIn(`/x/"y"`, Attempt{Job: model.Job{Checkpoint: saved.value}}, func(a Attempt) (model.Outputs, error) {
		require.Equal(t, `["/x/\"y\"/a", "/w/step-12/a", "see /w/step-1/a"]`, string(a.Checkpoint))
		return nil, nil
	})
}
