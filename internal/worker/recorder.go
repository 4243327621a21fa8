package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
)

const (
	// gatherFor is how long output waits for more. A step that ends sooner makes a single report.
	gatherFor = 150 * time.Millisecond
	// hurryAfter is how long a step that has been told to stop can still be kept waiting to write.
	hurryAfter = 2 * time.Second
)

// recorder is the Recorder of a real attempt.
type recorder struct {
	calls     context.Context
	link      Link
	ticket    model.Ticket
	interrupt context.CancelCauseFunc
	large     *semaphore.Weighted // The worker's large backlogs.

	news, urgent loop.Waker
	endSending   context.CancelFunc
	sending      sync.WaitGroup

	mu       sync.Mutex // Guards the fields below.
	room     *sync.Cond
	stream   mask.Stream
	backlog  backlog
	progress string
	closed   bool
}

func (w *Worker) newRecorder(step context.Context, ticket model.Ticket, secrets mask.Mask, interrupt context.CancelCauseFunc) *recorder {
	r := &recorder{
		calls: w.calls, link: w.Link, ticket: ticket, interrupt: interrupt, large: w.largeBacklogs,
		news: loop.NewWaker(), urgent: loop.NewWaker(), stream: mask.Stream{Mask: secrets},
	}
	r.room = sync.NewCond(&r.mu)
	var sending context.Context
	sending, r.endSending = context.WithCancel(w.calls)
	r.sending.Go(func() { r.sendAsItComes(sending) })
	context.AfterFunc(step, func() { time.AfterFunc(hurryAfter, r.hurry) })
	return r
}

func (r *recorder) hurry() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.backlog.hurried = true
	r.room.Broadcast()
}

// Write waits while the server is behind, and so makes the step wait.
func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for piece := range slices.Chunk(p, chunkSize) {
		for !r.closed && r.backlog.full() {
			if !r.backlog.large && r.large.TryAcquire(1) {
				r.backlog.large = true
			} else {
				r.room.Wait()
			}
		}
		if !r.closed {
			r.backlog.add(r.stream.Next(piece))
			r.ringLocked()
		}
	}
	return len(p), nil
}

func (r *recorder) shrinkLocked() {
	if r.backlog.large {
		r.backlog.large = false
		r.large.Release(1)
	}
}

func (r *recorder) ringLocked() {
	if len(r.backlog.chunks) > 0 || r.progress != "" {
		r.news.Wake()
	}
	if r.backlog.pressing() {
		r.urgent.Wake()
	}
}

func (r *recorder) Progress(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress = text
	r.news.Wake()
}

func (r *recorder) Checkpoint(ctx context.Context, value json.RawMessage) error {
	if len(value) > model.MaxOutputs {
		return Final(fmt.Errorf("the checkpoint has %d KiB, and the most is %d", len(value)>>10, model.MaxOutputs>>10))
	}
	if _, err := r.send(ctx, model.Report{Checkpoint: value}); err != nil {
		return fmt.Errorf("save the checkpoint: %w", err)
	}
	return nil
}

func (r *recorder) sendAsItComes(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.news:
		}
		select {
		case <-ctx.Done():
			return
		case <-r.urgent:
		case <-time.After(gatherFor):
		}
		report, _ := r.take()
		if _, err := r.send(r.calls, report); err != nil {
			r.hurry()
			return
		}
	}
}

// take returns the next report, and whether it leaves nothing unsent.
func (r *recorder) take() (_ model.Report, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.backlog.take()
	report := model.Report{Offset: next.offset, Output: next.data, Progress: r.stream.Text(r.progress)}
	if r.progress = ""; len(r.backlog.chunks) == 0 {
		r.shrinkLocked()
	}
	r.ringLocked()
	r.room.Broadcast()
	return report, len(r.backlog.chunks) == 0
}

// send stops the attempt if the server refuses to hear of it.
func (r *recorder) send(ctx context.Context, report model.Report) (result model.Result, err error) {
	report.Ticket = r.ticket
	err = retryCall(ctx, func(ctx context.Context) (err error) {
		result, err = r.link.Report(ctx, report)
		return err
	})
	if model.Refused(err) {
		r.interrupt(errGivenUp)
	}
	return result, err
}

// finish sends what is left, and the outcome with the last of it.
func (r *recorder) finish(outcome model.Outcome, outputs model.Values) (model.Result, error) {
	r.mu.Lock()
	r.closed = true
	r.backlog.add(r.stream.Rest())
	r.mu.Unlock()
	r.endSending()
	r.sending.Wait()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.backlog.chunks = nil
		r.shrinkLocked()
	}()
	for {
		report, last := r.take()
		if last {
			report.Outcome, report.Outputs = &outcome, outputs
		}
		if result, err := r.send(r.calls, report); err != nil || last {
			return result, err
		}
	}
}
