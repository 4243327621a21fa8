package temporal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
)

const (
	// Retention is how long Temporal keeps a closed workflow.
	Retention = 7 * 24 * time.Hour
	// ReadyTimeout bounds the wait for a Temporal that has started but does not answer.
	ReadyTimeout = time.Minute
)

// Connection is a server's way to Temporal, embedded or external.
type Connection struct {
	Namespace string
	Client    client.Client
	// Conn has full rights and none of the SDK's retries or error conversion. It is for the proxy.
	Conn   *grpc.ClientConn
	Logger *Logger
}

// Close ends open calls. Stop the workers that use Client first.
func (c *Connection) Close() {
	c.Logger.stopping.Store(true)
	if c.Client != nil {
		c.Client.Close()
	}
	if c.Conn != nil {
		_ = c.Conn.Close()
	}
}

// NamespaceID tells this namespace from any other, of the same name or not.
func (c *Connection) NamespaceID(ctx context.Context) (string, error) {
	reply, err := c.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace})
	return reply.GetNamespaceInfo().GetId(), err
}

// AwaitReady asks for a workflow that does not exist. Only a server that knows
// the namespace and has loaded its shard can say so.
func (c *Connection) AwaitReady(ctx context.Context) error {
	for {
		_, err := c.Client.DescribeWorkflowExecution(ctx, "rota-readiness-probe", "")
		if _, notFound := errors.AsType[*serviceerror.NotFound](err); notFound || err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; the last answer was: %w", ctx.Err(), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
