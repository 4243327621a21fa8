package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
)

// A sensor's handler looks until it is done, and tells what it still waits for as its progress.
// It takes none of the worker's capacity, has no lease, and is dropped whenever the server says so.

// loggedReasons bounds what one worker adds to a run's log for a sensor. Later reasons only replace the step's.
const loggedReasons = 20

// sensors are those that the worker looks after. Only its pulses use running, and they are sent one at a time.
type sensors struct {
	running map[int64]context.CancelFunc
	// calls keeps thousands that begin together from crowding out the calls of steps.
	calls *semaphore.Weighted
}

func newSensors() sensors { return sensors{calls: semaphore.NewWeighted(4)} }

// followRoster starts and stops sensors, so that it has those of the attempts.
func (w *Worker) followRoster(attempts []int64) {
	before := w.sensors.running
	w.sensors.running = make(map[int64]context.CancelFunc, len(attempts))
	for _, id := range attempts {
		stop, running := before[id]
		if delete(before, id); !running {
			var ctx context.Context
			ctx, stop = context.WithCancel(w.calls)
			go w.sense(ctx, model.SensorTicket{Group: w.Group, Worker: w.Name, Attempt: id})
		}
		w.sensors.running[id] = stop
	}
	for _, stop := range before {
		stop()
	}
}

func (w *Worker) sensorCall(ctx context.Context, call func(context.Context) error) error {
	if err := w.sensors.calls.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.sensors.calls.Release(1)
	return retryCall(ctx, call)
}

func (w *Worker) sense(ctx context.Context, ticket model.SensorTicket) {
	var job model.Job
	var outputs model.Outputs
	failure := errors.New("it has not looked")
	for failure != nil { // A secret may have been changed since the wait began, so a failure counts only with the present one.
		tried := job.Input
		err := w.sensorCall(ctx, func(ctx context.Context) (err error) {
			job, err = w.Link.BeginSensor(ctx, ticket)
			return err
		})
		if err != nil || job.Handler == "" {
			return
		}
		if bytes.Equal(tried, job.Input) {
			break
		}
		job.Dir = w.sensorDir(job)
		r := &sensorRecorder{ctx: ctx, worker: w, ticket: ticket, secrets: mask.Of(job.Secrets...)}
		if outputs, failure = w.call(ctx, Attempt{Job: job, Worker: w.Name, Recorder: r}); ctx.Err() != nil {
			return
		}
	}
	outcome := outcomeOf(failure, nil)
	if strings.HasPrefix(outcome.Reason, "with.") { // The faults of an input, which a wait does not have under with.
		outcome.Reason = strings.ReplaceAll("; "+outcome.Reason, "; with.", "; wait.")[len("; "):]
	}
	outcome.Reason = mask.Of(job.Secrets...).Message(outcome.Reason)
	w.reportSensor(ctx, model.SensorReport{Ticket: ticket, Outcome: &outcome, Outputs: mask.Outputs(outputs, job.Secrets)})
}

// sensorDir is empty if relative paths have nowhere to start.
func (w *Worker) sensorDir(job model.Job) string {
	switch {
	case filepath.IsAbs(job.Dir):
		return job.Dir
	case job.NoFolder:
		return ""
	case job.Folder != "":
		return filepath.Join(job.Folder, job.Dir)
	}
	return filepath.Join(w.Dir, job.Dir)
}

func (w *Worker) reportSensor(ctx context.Context, report model.SensorReport) {
	err := w.sensorCall(ctx, func(ctx context.Context) error { return w.Link.ReportSensor(ctx, report) })
	if err != nil && ctx.Err() == nil && !errors.Is(err, model.ErrConflict) {
		w.Log.Warn("what a wait has seen was not accepted", "error", err)
	}
}

// sensorRecorder sends each new reason, and keeps nothing else.
type sensorRecorder struct {
	ctx     context.Context
	worker  *Worker
	ticket  model.SensorTicket
	secrets mask.Mask

	mu      sync.Mutex
	reason  string
	changes int
}

func (r *sensorRecorder) Write(p []byte) (int, error) { return len(p), nil }

func (r *sensorRecorder) Checkpoint(context.Context, json.RawMessage) error { return nil }

func (r *sensorRecorder) Progress(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reason != r.reason {
		r.reason, r.changes = reason, r.changes+1
		r.worker.reportSensor(r.ctx, model.SensorReport{Ticket: r.ticket, Reason: r.secrets.Message(reason), Quiet: r.changes > loggedReasons})
	}
}
