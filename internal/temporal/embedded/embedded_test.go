package embedded

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	ws "go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/rota/rota/internal/model"
)

func awaitStepRunning(t *testing.T, e *Server, workflowID string) {
	t.Helper()
	require.Eventually(t, func() bool {
		resp, err := e.Client.DescribeWorkflowExecution(t.Context(), workflowID, "")
		return err == nil && len(resp.PendingActivities) == 1 && resp.PendingActivities[0].LastHeartbeatTime != nil
	}, patience, tick)
}

func TestOrdinaryOutcomesLogNothing(t *testing.T) {
	e, ctx := startEmbedded(t, Config{}), testContext(t)
	startWorker(t, e)

	requireResult(t, execute(t, e, "ok", stepWorkflow, workflowQueue, "hello"), "hello")
	require.ErrorContains(t, execute(t, e, "failed", stepWorkflow, workflowQueue, "fail").Get(ctx, nil), "exit status 1")

	terminated := execute(t, e, "terminated", stepWorkflow, workflowQueue, "wait")
	awaitStepRunning(t, e, "terminated")
	require.NoError(t, e.Client.TerminateWorkflow(ctx, "terminated", "", "test"))
	require.True(t, temporal.IsTerminatedError(terminated.Get(ctx, nil)))

	cancelled := execute(t, e, "cancelled", stepWorkflow, workflowQueue, "wait")
	awaitStepRunning(t, e, "cancelled")
	require.NoError(t, e.Client.CancelWorkflow(ctx, "cancelled", ""))
	require.True(t, temporal.IsCanceledError(cancelled.Get(ctx, nil)))
}

func napsWorkflow(ctx workflow.Context, naps int) error {
	for range naps {
		if err := workflow.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func TestShortTimersArePunctual(t *testing.T) {
	e := startEmbedded(t, Config{})
	startWorker(t, e, napsWorkflow)

	began := time.Now()
	require.NoError(t, execute(t, e, "naps", napsWorkflow, 10).Get(testContext(t), nil))
	t.Logf("ten timers of 50 ms took %v", time.Since(began))
	require.Less(t, time.Since(began), 5*time.Second, "by default each takes a second")
}

func TestStopDoesNotWaitForPolls(t *testing.T) {
	const pollers = 300
	e, ctx := startEmbedded(t, Config{}), testContext(t)
	service := ws.NewWorkflowServiceClient(e.Conn)
	ended := make(chan error, pollers)
	for i := range pollers {
		go func() {
			_, err := service.PollActivityTaskQueue(ctx, &ws.PollActivityTaskQueueRequest{
				Namespace: model.Namespace, Identity: "test", TaskQueue: &taskqueue.TaskQueue{Name: fmt.Sprint("queue", i)},
			})
			ended <- err
		}()
	}
	for i := range pollers {
		require.Eventually(t, func() bool {
			resp, err := e.Client.DescribeTaskQueue(ctx, fmt.Sprint("queue", i), enums.TASK_QUEUE_TYPE_ACTIVITY)
			return err == nil && len(resp.Pollers) == 1
		}, patience, time.Millisecond)
	}
	require.Empty(t, ended, "no poll is throttled")

	began := time.Now()
	e.Stop()
	t.Logf("stopped in %v", time.Since(began))
	require.Less(t, time.Since(began), 3*time.Second)
	for range pollers {
		require.Error(t, receive(t, ended))
	}
}

func TestEphemeralLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	startEmbedded(t, Config{Dir: dir, Ephemeral: true}).Stop()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestStartRefusesBadConfig(t *testing.T) {
	for want, cfg := range map[string]Config{
		"no data folder":  {},
		"reserved":        {Ephemeral: true, Keywords: []string{"WorkflowId"}},
		`no room for "k"`: {Ephemeral: true, Keywords: strings.Split("abcdefghijk", "")},
	} {
		_, err := Start(testContext(t), cfg)
		require.ErrorContains(t, err, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Start(ctx, Config{Ephemeral: true})
	require.ErrorIs(t, err, context.Canceled)
}

func TestStartPicksAgainWhenAPortIsTaken(t *testing.T) {
	taken := listen(t).Addr().(*net.TCPAddr).Port
	picks := 0
	e, err := start(testContext(t), Config{Ephemeral: true, Logger: quietLogger(t)}, func() (ports, error) {
		p, err := freePorts()
		if each := []*int{&p.frontend, &p.history, &p.matching}; picks < len(each) {
			*each[picks] = taken
		}
		picks++
		return p, err
	})
	require.NoError(t, err)
	t.Cleanup(e.Stop)
	require.GreaterOrEqual(t, picks, 4)

	_, err = start(testContext(t), Config{Ephemeral: true, Logger: quietLogger(t)}, func() (ports, error) {
		return ports{taken, taken, taken}, nil
	})
	require.ErrorIs(t, err, errListen)
	require.ErrorContains(t, err, loopbackAddr(taken))
}

func TestPortsRefuseClientsWithoutTheKey(t *testing.T) {
	e := startEmbedded(t, Config{})
	foreign, err := newKeys()
	require.NoError(t, err)
	// These clients trust any server, so that it is the server that refuses.
	clients := map[string]credentials.TransportCredentials{
		"plain":               insecure.NewCredentials(),
		"no certificate":      credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}),
		"foreign certificate": credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: foreign.client.Certificates}),
	}
	check := func(conn *grpc.ClientConn) codes.Code {
		_, err := grpc_health_v1.NewHealthClient(conn).Check(testContext(t), &grpc_health_v1.HealthCheckRequest{})
		return status.Code(err)
	}
	require.Equal(t, codes.OK, check(e.Conn))
	for _, port := range []int{e.ports.frontend, e.ports.history, e.ports.matching} {
		for name, creds := range clients {
			require.Equal(t, codes.Unavailable, check(dial(t, loopbackAddr(port), creds)), "%s on port %d", name, port)
		}
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", loopbackAddr(0))
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func dial(t *testing.T, addr string, creds credentials.TransportCredentials) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(creds))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
