package workflows

import (
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"
)

// call starts a called run as a child workflow, and returns the step's attempt once that run has ended. The child outlives
// continue-as-new, so its end and its cancellation travel by the store, which cancels it when this run stops or the step times out.
func (r *run) call(ctx workflow.Context, p part, a Attempt) Attempt {
	var child workflow.ChildWorkflowFuture
	for timedOut := false; a.Result == nil; a = r.place(ctx, p, AttemptRequest{Try: a.Try, TimedOut: timedOut}) {
		if child == nil && a.Wait.Call != nil {
			child = r.startChild(ctx, *a.Wait.Call)
			r.awaitStart(ctx, child)
		}
		if timedOut {
			r.awaitSignal(ctx, p, a, noTimeout, "waiting for the called run to stop")
		} else {
			timedOut = !r.awaitSignalOrTimeout(ctx, p, a)
		}
	}
	if child != nil && !child.IsReady() { // It closes just after its run. Waiting for that puts its result in this history.
		awaitOrTimer(ctx, child.IsReady, pickUpTimeout, summary(p.PartRef, "waiting for the called run's result"))
	}
	return a
}

// startChildren starts the runs that follow this one. It does not wait for them to end.
func (r *run) startChildren(ctx workflow.Context, children []Start) {
	var started []workflow.ChildWorkflowFuture
	for _, child := range children {
		started = append(started, r.startChild(ctx, child))
	}
	for _, child := range started {
		r.awaitStart(ctx, child)
	}
}

func (r *run) startChild(ctx workflow.Context, start Start) workflow.ChildWorkflowFuture {
	return workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            start.Input.WorkflowID(),
		TaskQueue:             Queue,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		ParentClosePolicy:     enums.PARENT_CLOSE_POLICY_ABANDON,
		TypedSearchAttributes: start.searchAttributes(),
		StaticSummary:         start.summary(),
		StaticDetails:         start.Details,
	}), start.DAG, start.Input)
}

// awaitStart is needed because a child whose parent closes first is never started. A start that fails is no matter:
// either the dispatcher was first, or it will start the run shortly.
func (r *run) awaitStart(ctx workflow.Context, child workflow.ChildWorkflowFuture) {
	r.startingChildren++
	_ = child.GetChildWorkflowExecution().Get(ctx, nil)
	r.startingChildren--
}
