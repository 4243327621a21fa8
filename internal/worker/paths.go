package worker

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/rota/rota/internal/model"
)

// anyFolder stands for an attempt's folder in a stored checkpoint, since the next attempt has another.
const anyFolder = "(the step's folder)"

// rebase changes the texts in a JSON value that are paths within one folder to be within another, or relative if that is "".
func rebase(value json.RawMessage, from, to string) json.RawMessage {
	opening := func(folder string) []byte {
		if folder != "" {
			folder += "/"
		}
		return bytes.TrimSuffix(bytes.TrimSpace(model.JSON(folder)), []byte(`"`))
	}
	return bytes.ReplaceAll(value, opening(from), opening(to))
}

// runIn runs an attempt in a folder, and keeps that folder's path, which will lead nowhere, out of its outputs and checkpoints.
func runIn(folder string, a Attempt, run func(Attempt) (model.Outputs, error)) (model.Outputs, error) {
	a.Folder, a.Recorder, a.Checkpoint = folder, folderRecorder{a.Recorder, folder}, rebase(a.Checkpoint, anyFolder, folder)
	outputs, err := run(a)
	for name, value := range outputs {
		outputs[name] = rebase(value, folder, "")
	}
	return outputs, err
}

type folderRecorder struct {
	Recorder
	folder string
}

func (r folderRecorder) Checkpoint(ctx context.Context, value json.RawMessage) error {
	return r.Recorder.Checkpoint(ctx, rebase(value, r.folder, anyFolder))
}
