package embedded

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const (
	patience      = 30 * time.Second
	tick          = 10 * time.Millisecond
	workflowQueue = "workflows"
)

var dagKey = temporal.NewSearchAttributeKeyKeyword("RotaDag")

// logBuffer collects the lines logged at Info and above.
type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

// quietLogger fails the test if anything is logged at Info or above.
func quietLogger(t *testing.T) *slog.Logger {
	logs := new(logBuffer)
	t.Cleanup(func() { require.Empty(t, logs.String()) })
	return logs.logger()
}

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// startEmbedded is ephemeral unless cfg has a folder, and quiet unless it has a logger.
func startEmbedded(t *testing.T, cfg Config) *Server {
	t.Helper()
	cfg.Ephemeral = cfg.Ephemeral || cfg.Dir == ""
	cfg.Keywords = append([]string{dagKey.GetName()}, cfg.Keywords...)
	if cfg.Logger == nil {
		cfg.Logger = quietLogger(t)
	}
	began := time.Now()
	e, err := Start(testContext(t), cfg)
	require.NoError(t, err)
	t.Logf("started in %v", time.Since(began))
	t.Cleanup(e.Stop)
	return e
}

// stepWorkflow runs the activity "step" once on the given queue.
func stepWorkflow(ctx workflow.Context, queue, input string) (result string, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           queue,
		Summary:             "the only step",
		StartToCloseTimeout: time.Minute,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	err = workflow.ExecuteActivity(ctx, "step", input).Get(ctx, &result)
	return result, err
}

// startWorker runs stepWorkflow and the given workflows, and an activity "step"
// that fails, waits to be cancelled or returns its input.
func startWorker(t *testing.T, e *Server, workflows ...any) worker.Worker {
	t.Helper()
	w := worker.New(e.Client, workflowQueue, worker.Options{MaxHeartbeatThrottleInterval: 100 * time.Millisecond})
	for _, fn := range append(workflows, stepWorkflow) {
		w.RegisterWorkflow(fn)
	}
	w.RegisterActivity(step)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return w
}

func execute(t *testing.T, e *Server, id string, fn any, args ...any) client.WorkflowRun {
	t.Helper()
	run, err := e.Client.ExecuteWorkflow(testContext(t), client.StartWorkflowOptions{
		ID:                    id,
		TaskQueue:             workflowQueue,
		StaticSummary:         "orders",
		TypedSearchAttributes: temporal.NewSearchAttributes(dagKey.ValueSet("orders")),
	}, fn, args...)
	require.NoError(t, err)
	return run
}

func requireResult(t *testing.T, run client.WorkflowRun, want string) {
	t.Helper()
	var got string
	require.NoError(t, run.Get(testContext(t), &got))
	require.Equal(t, want, got)
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatal("nothing was received in time")
	}
	return value
}

func step(ctx context.Context, input string) (string, error) {
	if input == "fail" {
		return "", errors.New("exit status 1")
	}
	for input == "wait" {
		activity.RecordHeartbeat(ctx)
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(tick):
		}
	}
	return input, nil
}
