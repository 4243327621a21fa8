// Package activitytest runs a handler in a unit test, with no server.
package activitytest

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/worker"
)

// Attempt is what the handler is to see. Every field may be left out.
type Attempt struct {
	// With is the step's input: anything that marshals to JSON.
	With   any
	Params map[string]string
	Env    map[string]string
	Item   json.RawMessage
	Shard  activities.Shard
	Dir    string
	// With Files or Produces, the handler runs as a project's step: in a new folder that holds Files, and is removed afterwards.
	Files    fs.FS
	Produces []string
	// Number is 1 by default.
	Number int
	// ScheduledAt gives the date too, and ends an interval of one day. The default is 2027-01-01 in UTC.
	ScheduledAt time.Time
	// Checkpoint is usually that of an earlier Result.
	Checkpoint json.RawMessage
}

// Result is what the attempt did.
type Result[Out any] struct {
	Outputs Out
	Err     error
	// NoRetry is true if Err would keep the step from being tried again.
	NoRetry bool
	Log     string
	// Progress lists every report, oldest first.
	Progress   []string
	Checkpoint json.RawMessage
	// Files has the content of each file that it produced.
	Files map[string][]byte
}

// Run reads and checks the input as a worker would, calls the handler, and decodes its outputs into Out.
func Run[Out any](ctx context.Context, handler activities.Handler, a Attempt) Result[Out] {
	input, err := json.Marshal(a.With)
	if err != nil {
		return Result[Out]{Err: err}
	}
	at := cmp.Or(a.ScheduledAt, time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	r := &recorder[Out]{result: Result[Out]{Checkpoint: a.Checkpoint}}
	attempt := worker.Attempt{Worker: "test", Recorder: r, Job: model.Job{
		DAG: "test", RunID: "test-1", Step: "test", Attempt: max(a.Number, 1), IdempotencyKey: "test-key",
		ScheduledAt: at, Date: at.Format(time.DateOnly), IntervalStart: at.AddDate(0, 0, -1), IntervalEnd: at,
		Params: a.Params, Item: a.Item, ShardIndex: a.Shard.Index, ShardTotal: a.Shard.Total, ShardParam: a.Shard.Param,
		Handler: handler.Name, Input: input, Env: a.Env, Dir: a.Dir, Checkpoint: a.Checkpoint,
	}}
	var outputs model.Outputs
	var files map[string][]byte
	if a.Files != nil || a.Produces != nil {
		outputs, files, err = inFolder(ctx, handler, attempt, a)
	} else {
		outputs, err = handler.Run(ctx, attempt)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Files = files
	if err == nil {
		err = decode(outputs, &r.result.Outputs)
	}
	r.result.Err, r.result.NoRetry, r.result.Log = err, worker.IsFinal(err), r.log.String()
	return r.result
}

func decode(outputs model.Outputs, into any) error {
	text, err := json.Marshal(outputs)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	return decoder.Decode(into)
}

type recorder[Out any] struct {
	mu     sync.Mutex
	log    strings.Builder
	result Result[Out]
}

func (r *recorder[Out]) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *recorder[Out]) Progress(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Progress = append(r.result.Progress, text)
}

func (r *recorder[Out]) Checkpoint(_ context.Context, value json.RawMessage) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Checkpoint = value
	return nil
}
