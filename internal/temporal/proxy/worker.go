package proxy

import (
	"context"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	ws "go.temporal.io/api/workflowservice/v1"
)

// workerRules is what a worker may call.
var workerRules = map[string]rule{
	workflowService + "GetSystemInfo":         pass[ws.GetSystemInfoRequest, ws.GetSystemInfoResponse](),
	workflowService + "DescribeNamespace":     unary(describeNamespaceToWorker),
	workflowService + "PollActivityTaskQueue": unary(poll),

	workflowService + "RespondActivityTaskCompleted": sealed[ws.RespondActivityTaskCompletedResponse](
		func(r *ws.RespondActivityTaskCompletedRequest) *[]byte { return &r.TaskToken }),
	workflowService + "RespondActivityTaskFailed": sealed[ws.RespondActivityTaskFailedResponse](
		func(r *ws.RespondActivityTaskFailedRequest) *[]byte { return &r.TaskToken }),
	workflowService + "RespondActivityTaskCanceled": sealed[ws.RespondActivityTaskCanceledResponse](
		func(r *ws.RespondActivityTaskCanceledRequest) *[]byte { return &r.TaskToken }),

	// The SDK warns when these are refused, and they can name other workers' queues.
	workflowService + "RecordWorkerHeartbeat": ignore[ws.RecordWorkerHeartbeatRequest, ws.RecordWorkerHeartbeatResponse](),
	workflowService + "ShutdownWorker":        ignore[ws.ShutdownWorkerRequest, ws.ShutdownWorkerResponse](),
}

// describeNamespaceToWorker hides the features that need calls the proxy does
// not pass on. A worker would otherwise wait on ShutdownWorker to end its polls.
func describeNamespaceToWorker(ctx context.Context, c call, req *ws.DescribeNamespaceRequest, resp *ws.DescribeNamespaceResponse) error {
	if err := describeNamespace(ctx, c, req, resp); err != nil {
		return err
	}
	if features := resp.GetNamespaceInfo().GetCapabilities(); features != nil {
		features.WorkerHeartbeats = false
		features.WorkerCommands = false
		features.WorkerPollCompleteOnShutdown = false
	}
	return nil
}

func poll(ctx context.Context, c call, req *ws.PollActivityTaskQueueRequest, resp *ws.PollActivityTaskQueueResponse) error {
	if !ownsQueue(c.access.QueuePrefix, req.GetTaskQueue()) {
		return denied("this token may poll only ordinary task queues that start with %q", c.access.QueuePrefix)
	}
	// The fields left out name further queues or register deployments.
	plain := &ws.PollActivityTaskQueueRequest{
		Namespace:         req.GetNamespace(),
		TaskQueue:         req.GetTaskQueue(),
		TaskQueueMetadata: req.GetTaskQueueMetadata(),
		Identity:          req.GetIdentity(),
		PollerGroupId:     req.GetPollerGroupId(),
	}
	if err := c.forward(ctx, plain, resp); err != nil {
		return err
	}
	if len(resp.TaskToken) > 0 { // An empty token means that no task came.
		resp.TaskToken = seal(c.cfg.SealKey, c.access.QueuePrefix, resp.TaskToken)
	}
	return nil
}

// ownsQueue also refuses partition names and sticky queues, where the name
// given is not that of the queue reached.
func ownsQueue(prefix string, queue *taskqueue.TaskQueue) bool {
	ordinary := queue.GetKind() == enums.TASK_QUEUE_KIND_NORMAL || queue.GetKind() == enums.TASK_QUEUE_KIND_UNSPECIFIED
	return ordinary && queue.GetNormalName() == "" &&
		strings.HasPrefix(queue.GetName(), prefix) && !strings.HasPrefix(queue.GetName(), "/_sys/")
}

// sealed is the rule of a method whose request holds a task token in the given field.
func sealed[Resp, Req any](field func(*Req) *[]byte) rule {
	return unary(func(ctx context.Context, c call, req *Req, resp *Resp) error {
		token, ok := unseal(c.cfg.SealKey, c.access.QueuePrefix, *field(req))
		if !ok {
			return denied("this task was not given to this token's group")
		}
		*field(req) = token
		return c.forward(ctx, req, resp)
	})
}
