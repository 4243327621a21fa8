package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
)

// gatherFor is how long output waits for more. A step that ends sooner makes a single report.
const gatherFor = 150 * time.Millisecond

// recorder is the Recorder of a real attempt.
type recorder struct {
	calls, step context.Context
	link        Link
	ticket      model.Ticket
	interrupt   context.CancelCauseFunc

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

func newRecorder(calls, step context.Context, link Link, ticket model.Ticket, secrets mask.Mask, interrupt context.CancelCauseFunc) *recorder {
	r := &recorder{
		calls: calls, step: step, link: link, ticket: ticket, interrupt: interrupt,
		news: loop.NewWaker(), urgent: loop.NewWaker(), stream: mask.Stream{Mask: secrets},
	}
	r.room = sync.NewCond(&r.mu)
	var sending context.Context
	sending, r.endSending = context.WithCancel(calls)
	r.sending.Go(func() { r.sendAsItComes(sending) })
	context.AfterFunc(step, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.room.Broadcast()
	})
	return r
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.backlog.full() && r.step.Err() == nil {
		r.room.Wait()
	}
	if !r.closed {
		r.backlog.add(r.stream.Next(p))
		r.ringLocked()
	}
	return len(p), nil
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
	r.progress = ""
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
