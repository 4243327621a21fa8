package worker

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
)

// flakyLink loses every fifth report.
type flakyLink struct {
	Link
	mu      sync.Mutex
	calls   int
	refuse  bool
	output  []byte
	outcome *model.Outcome
}

func (l *flakyLink) Report(_ context.Context, report model.Report) (model.Result, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.calls++; {
	case l.refuse:
		return model.Result{}, model.Refuse(model.ErrConflict, "stale")
	case l.calls%5 == 0:
		return model.Result{}, errors.New("the server is away")
	case len(report.Output) > 0 && report.Offset != int64(len(l.output)) || l.outcome != nil:
		return model.Result{}, model.Refuse(model.ErrInvalid, "out of order")
	}
	l.output, l.outcome = append(l.output, report.Output...), report.Outcome
	return model.Result{}, nil
}

func workerOn(t *testing.T, link Link) *Worker {
	return &Worker{Config: Config{Link: link}, calls: t.Context(), largeBacklogs: semaphore.NewWeighted(largeBacklogs)}
}

func record(t *testing.T, w *Worker) (*recorder, context.Context) {
	step, interrupt := context.WithCancelCause(t.Context())
	t.Cleanup(func() { interrupt(nil) })
	return w.newRecorder(step, model.Ticket{}, mask.New([]string{"hunter22"}), interrupt), step
}

func TestOutputFromManyWritersArrivesWholeBeforeTheOutcome(t *testing.T) {
	link := new(flakyLink)
	r, _ := record(t, workerOn(t, link))
	line := append(bytes.Repeat([]byte("x"), 1000), " hunter22\n"...)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 1500 {
				_, _ = r.Write(line)
				r.Progress("busy")
			}
		})
	}
	writers.Wait()
	_, err := r.finish(model.Outcome{State: model.Succeeded}, nil)
	require.NoError(t, err)
	require.True(t, bytes.Equal(bytes.Repeat(bytes.Replace(line, []byte("hunter22"), []byte(mask.Stars), 1), 6000), link.output))
	require.Equal(t, model.Succeeded, link.outcome.State)
}

func TestARefusedReportStopsTheStepAndFreesItsWriter(t *testing.T) {
	r, step := record(t, workerOn(t, &flakyLink{refuse: true}))
	for range 2 * maxUnsent / chunkSize {
		_, _ = r.Write(make([]byte, chunkSize))
	}
	<-step.Done()
	require.ErrorIs(t, context.Cause(step), errGivenUp)
}

func TestABacklogThatIsNotSentStaysBounded(t *testing.T) {
	b := backlog{written: model.LogHead, large: true}
	for range 200 {
		b.add(make([]byte, 1<<20))
		require.LessOrEqual(t, len(b.chunks), model.LogTail/chunkSize+2)
	}
	require.Equal(t, b.written, b.chunks[len(b.chunks)-1].end())
	require.LessOrEqual(t, b.chunks[0].offset, b.written-model.LogTail)
}

// heldLink answers no report until it is opened.
type heldLink struct {
	Link
	open     chan struct{}
	received atomic.Int64
}

func (l *heldLink) Report(_ context.Context, report model.Report) (model.Result, error) {
	<-l.open
	l.received.Add(int64(len(report.Output)))
	return model.Result{}, nil
}

func TestManyFloodsWaitForTheServerInLittleMemoryAndLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const steps, each = 40, 2 * maxUnsent
		link := &heldLink{open: make(chan struct{})}
		w, piece := workerOn(t, link), make([]byte, 32<<10)
		var written atomic.Int64
		var writers sync.WaitGroup
		for range steps {
			r, _ := record(t, w)
			writers.Go(func() {
				for range each / len(piece) {
					n, _ := r.Write(piece)
					written.Add(int64(n))
				}
				_, _ = r.finish(model.Outcome{State: model.Succeeded}, nil)
			})
		}
		synctest.Wait()
		require.LessOrEqual(t, written.Load(), int64(largeBacklogs*maxUnsent+steps*2*chunkSize))
		close(link.open)
		writers.Wait()
		require.EqualValues(t, steps*each, link.received.Load())
		require.True(t, w.largeBacklogs.TryAcquire(largeBacklogs), "all have been given back")
	})
}

func TestAStepThatIsStoppedDoesNotWaitLongToWriteAndKeepsItsLastOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := &heldLink{open: make(chan struct{})}
		r, _ := record(t, workerOn(t, link))
		r.interrupt(errCancelled)
		_, _ = r.Write(make([]byte, 5*model.LogTail))
		close(link.open)
		_, err := r.finish(model.Outcome{State: model.Cancelled}, nil)
		require.NoError(t, err)
		require.InDelta(t, model.LogTail+chunkSize, link.received.Load(), 2*chunkSize)
	})
}
