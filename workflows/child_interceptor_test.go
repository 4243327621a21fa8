package workflows_test

import (
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"
)

// childInterceptor makes the test environment's child workflows more like Temporal's.
type childInterceptor struct {
	interceptor.WorkerInterceptorBase
	// childStartsIn is how long a parent waits to hear that a child has started.
	childStartsIn time.Duration
}

func (c *childInterceptor) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &childInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, c.childStartsIn}
}

type childInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	startsIn time.Duration
}

func (c *childInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return c.Next.Init(&childOutbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, c.startsIn})
}

type childOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	startsIn time.Duration
}

func (c *childOutbound) ExecuteChildWorkflow(ctx workflow.Context, name string, args ...any) workflow.ChildWorkflowFuture {
	options := workflow.GetChildWorkflowOptions(ctx)
	options.WaitForCancellation = true // Or the environment kills a child that anyone cancels.
	child := c.Next.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), name, args...)
	if c.startsIn == 0 {
		return child
	}
	return slowChild{child, workflow.NewTimer(ctx, c.startsIn)}
}

type slowChild struct {
	workflow.ChildWorkflowFuture
	started workflow.Future
}

func (c slowChild) GetChildWorkflowExecution() workflow.Future { return c.started }
