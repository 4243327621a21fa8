package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/worker"
)

// Step is one attempt of a step, as its handler sees it. Its methods are safe for concurrent use.
type Step struct {
	DAG, RunID, Name string
	// Attempt counts from 1.
	Attempt int
	// Worker is the name of the worker that runs the attempt.
	Worker string
	// IdempotencyKey is one for each run, step and shard or item, and the same on every attempt.
	// It is kept after `rota retry` too, unless that has --new-keys.
	IdempotencyKey string

	// ScheduledAt is the run's slot, and Date its date in the schedule's zone.
	ScheduledAt time.Time
	Date        string
	// IntervalStart is the slot before, and IntervalEnd this one.
	IntervalStart, IntervalEnd time.Time

	// Params are the run's parameters, as text.
	Params map[string]string
	// Item is the step's element of `for_each`, as JSON, or nil.
	Item json.RawMessage
	// Shard is shard 0 of 1 for a step with no `shards`.
	Shard Shard
	// Env is the step's `env`.
	Env map[string]string
	// Dir is the step's working folder. Handlers share a process, so it is not the current one: use Path.
	Dir string
	// Root is the attempt's own folder, which holds the project's files and what earlier steps produced.
	// It is Dir unless the step has `dir`, and is empty outside a project.
	Root string

	// Log and Output both write to the run's log, with secrets masked.
	Log    *slog.Logger
	Output io.Writer

	recorder   worker.Recorder
	checkpoint json.RawMessage
	move       *model.Move
}

// Shard is the part of a sharded step that an attempt is to do.
type Shard struct {
	// Index counts from 0.
	Index, Total int
	Param        string
}

func newStep(a worker.Attempt) *Step {
	withoutTime := func(groups []string, attr slog.Attr) slog.Attr {
		if len(groups) == 0 && attr.Key == slog.TimeKey { // The run's log keeps the time.
			return slog.Attr{}
		}
		return attr
	}
	var root string
	if a.Files != nil {
		root = a.Folder
	}
	return &Step{
		DAG: a.DAG, RunID: a.RunID, Name: a.Step, Attempt: a.Attempt, Worker: a.Worker, IdempotencyKey: a.IdempotencyKey,
		ScheduledAt: a.ScheduledAt, Date: a.Date, IntervalStart: a.IntervalStart, IntervalEnd: a.IntervalEnd,
		Params: a.Params, Item: a.Item, Shard: Shard{a.ShardIndex, max(a.ShardTotal, 1), a.ShardParam},
		Env: a.Env, Dir: a.Dir, Root: root,
		Log:      slog.New(slog.NewTextHandler(a.Recorder, &slog.HandlerOptions{ReplaceAttr: withoutTime})),
		Output:   a.Recorder,
		recorder: a.Recorder, checkpoint: a.Checkpoint, move: a.Move,
	}
}

// Path resolves a relative path against Dir.
func (s *Step) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// Progress sets the short text that `rota show` gives beside the step. It is cheap: only the latest is sent.
func (s *Step) Progress(format string, args ...any) {
	s.recorder.Progress(fmt.Sprintf(format, args...))
}

// SaveCheckpoint stores a value of up to 256 KiB, as JSON, for the next attempt of this step and shard or item.
// It returns once the value is durable.
func (s *Step) SaveCheckpoint(ctx context.Context, value any) error {
	raw, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("save the checkpoint: %w", err)
	}
	return s.recorder.Checkpoint(ctx, raw)
}

// LoadCheckpoint reads the last checkpoint of the earlier attempts into a pointer. If there is none,
// it leaves the value as it is.
func (s *Step) LoadCheckpoint(into any) error {
	if len(s.checkpoint) == 0 {
		return nil
	}
	if err := json.Unmarshal(s.checkpoint, into); err != nil {
		return fmt.Errorf("load the checkpoint: %w", err)
	}
	return nil
}
