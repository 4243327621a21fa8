package embedded

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// lateShard holds Temporal up between starting its queues and taking its shard, as a busy machine can.
type lateShard struct {
	slog.Handler
	wait func()
}

func (h lateShard) Handle(ctx context.Context, record slog.Record) error {
	tags := map[string]string{}
	for attr := range record.Attrs {
		tags[attr.Key] = attr.Value.String()
	}
	if tags["component"] == "shard-engine" && tags["lifecycle"] == "Started" {
		h.wait()
	}
	return h.Handler.Handle(ctx, record)
}

func TestQueuesThatStartBeforeTheirShardAreNoFault(t *testing.T) {
	logs := new(logBuffer)
	refused := func() bool { return strings.Contains(logs.String(), "shard status unknown") }
	e := startEmbedded(t, Config{Logger: slog.New(lateShard{
		slog.NewTextHandler(logs, &slog.HandlerOptions{Level: slog.LevelDebug}),
		func() { assert.Eventually(t, refused, patience, tick) },
	})})
	startWorker(t, e, napsWorkflow)
	requireResult(t, execute(t, e, "step", stepWorkflow, workflowQueue, "hello"), "hello")
	require.NoError(t, execute(t, e, "timer", napsWorkflow, 1).Get(testContext(t), nil))
	awaitCount(t, e, `RotaDag = "orders"`, 2)

	require.True(t, refused())
	for line := range strings.Lines(logs.String()) {
		require.Contains(t, line, " level=DEBUG ")
	}
}
