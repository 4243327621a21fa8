package workflows

import (
	"slices"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
)

// MaxBatch is the most steps, and the most attempts, that one call to the store places.
const MaxBatch = 100

// Rough sizes in bytes of what a call to the store adds to a workflow task.
const (
	callSize    = 400
	placedSize  = 900 // With the command that starts its activity.
	resultSize  = 3 * model.MaxPreview
	partSize    = 6
	maxTaskSize = 512 << 10
)

// A batcher gathers what steps want of the store, so that all that comes up together is one transaction and one event.
type batcher struct {
	ends     []PartRef
	steps    []pending[StepRequest, Begun]
	attempts []pending[AttemptRequest, Attempt]

	task, taskSize int // The history's length, which changes with each workflow task, and what that task holds.
}

type pending[Request, Reply any] struct {
	request Request
	then    func(Reply)
}

func (b *batcher) end(p PartRef) { b.ends = append(b.ends, p) }

func (b *batcher) begin(request StepRequest, then func(Begun)) {
	b.steps = append(b.steps, pending[StepRequest, Begun]{request, then})
}

func (b *batcher) place(request AttemptRequest, then func(Attempt)) {
	b.attempts = append(b.attempts, pending[AttemptRequest, Attempt]{request, then})
}

func (b *batcher) pending() bool { return len(b.ends)+len(b.steps)+len(b.attempts) > 0 }

// flush makes one call, and hands each reply to whoever asked.
func (r *run) flush(ctx workflow.Context) (runEnded bool, err error) {
	b := &r.batch
	if !b.pending() {
		return false, nil
	}
	if len(b.steps)+len(b.attempts) == 0 {
		yield(ctx) // A fan-out may have more to say about these ends, which can share the call.
	}
	batch := Batch{RunRef: r.RunRef, Ends: b.ends}
	b.ends = nil
	for _, s := range b.steps[:min(len(b.steps), MaxBatch)] {
		batch.Steps = append(batch.Steps, s.request)
		r.signals.forget(PartRef{s.request.Step, model.Whole})
	}
	for _, a := range b.attempts[:min(len(b.attempts), MaxBatch)] {
		batch.Attempts = append(batch.Attempts, a.request)
		r.signals.forget(a.request.PartRef)
	}
	placed, err := callStore[Placements](ctx, placeActivity, batch.summary(), batch)
	if err != nil || placed.RunEnded {
		return placed.RunEnded, err
	}
	r.storeStopping = r.storeStopping || slices.ContainsFunc(placed.Attempts, func(a Attempt) bool { return a.Stopping })
	reply(&b.steps, placed.Steps)
	reply(&b.attempts, placed.Attempts)
	return false, b.pace(ctx, placed)
}

// yield lets the other goroutines have a turn.
func yield(ctx workflow.Context) {
	done, settable := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(workflow.Context) { settable.SetValue(nil) })
	_ = done.Get(ctx, nil)
}

func reply[Request, Reply any](waiting *[]pending[Request, Reply], replies []Reply) {
	answered := (*waiting)[:len(replies)]
	*waiting = (*waiting)[len(replies):]
	for i, reply := range replies {
		answered[i].then(reply)
	}
}

// pace ends a workflow task before it outgrows Temporal's limit of 4 MiB. Local activities share
// one for as long as nothing else is awaited, as when 10,000 steps are skipped in a row.
func (b *batcher) pace(ctx workflow.Context, placed Placements) error {
	if task := workflow.GetInfo(ctx).GetCurrentHistoryLength(); task != b.task {
		b.task, b.taskSize = task, 0
	}
	b.taskSize += callSize
	for _, s := range placed.Steps {
		if b.taskSize += placedSize; s.FanOut != nil {
			b.taskSize += partSize * len(s.FanOut.Parts)
		} else if s.Attempt != nil {
			b.taskSize += s.Attempt.size()
		}
	}
	for _, a := range placed.Attempts {
		b.taskSize += placedSize + a.size()
	}
	if b.taskSize < maxTaskSize {
		return nil
	}
	return newTimer(ctx, time.Millisecond, "a pause that keeps the workflow task small").Get(ctx, nil)
}

func (a Attempt) size() int {
	if a.Result != nil || a.Wait != nil && a.Wait.Call != nil {
		return resultSize
	}
	return len(a.Reason)
}

func callStore[Reply, Request any](ctx workflow.Context, activity, summary string, request Request) (reply Reply, err error) {
	err = workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		Summary:                summary,
		ScheduleToCloseTimeout: 100 * noTimeout,
		StartToCloseTimeout:    time.Minute,
		RetryPolicy:            &sdk.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 3 * time.Second},
	}), activity, request).Get(ctx, &reply)
	return reply, err
}
