package workflows

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/temporal"
)

// Client reaches the workflows of runs. Each of its calls may be repeated.
type Client struct {
	Temporal  client.Client
	Namespace string
}

// Start starts a run's workflow, unless it has or has had one.
func (c Client) Start(ctx context.Context, start Start) error {
	return c.start(ctx, start, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, enums.WORKFLOW_ID_CONFLICT_POLICY_UNSPECIFIED)
}

// Replace terminates a run's workflow and starts another, in one step. The new one takes the run up from the store.
func (c Client) Replace(ctx context.Context, start Start) error {
	return c.start(ctx, start, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE, enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING)
}

func (c Client) start(ctx context.Context, start Start, ifClosed enums.WorkflowIdReusePolicy, ifOpen enums.WorkflowIdConflictPolicy) error {
	_, err := c.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                       start.Input.WorkflowID(),
		TaskQueue:                Queue,
		WorkflowIDReusePolicy:    ifClosed,
		WorkflowIDConflictPolicy: ifOpen,
		TypedSearchAttributes:    start.searchAttributes(),
		StaticSummary:            start.summary(),
		StaticDetails:            start.Details,
		EnableEagerStart:         true,
	}, start.DAG, start.Input)
	return err
}

// Cancel asks a workflow to stop its run.
func (c Client) Cancel(ctx context.Context, ref model.RunRef) error {
	return unlessGone(c.Temporal.CancelWorkflow(ctx, ref.WorkflowID(), ""))
}

// Signal tells parts of a run that what they wait for may have come.
func (c Client) Signal(ctx context.Context, ref model.RunRef, kind model.WaitKind, parts []PartRef) error {
	return unlessGone(c.Temporal.SignalWorkflow(ctx, ref.WorkflowID(), "", string(kind), parts))
}

// Status is what Temporal knows of a workflow.
type Status struct {
	Known bool
	// Ending is how it ended, in Temporal's words, or "" if it is open.
	Ending string
	// Delivered lists the open activities of attempts that Temporal has handed to a worker.
	Delivered []Activity
}

// Activity is the open activity of an attempt.
type Activity struct {
	Task                      model.TaskID
	id, workflowID, execution string
}

// activityID names the attempt and its placement, so that an answer which comes late cannot end a later activity.
func activityID(p PartRef, task model.TaskID) string {
	return fmt.Sprintf("%s@%d.%d", p, task.Attempt, task.Placement)
}

// Status looks a workflow up.
func (c Client) Status(ctx context.Context, ref model.RunRef) (Status, error) {
	reply, err := c.Temporal.DescribeWorkflowExecution(ctx, ref.WorkflowID(), "")
	if err != nil {
		return Status{}, unlessGone(err)
	}
	info := reply.GetWorkflowExecutionInfo()
	if state := info.GetStatus(); state != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && state != enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return Status{Known: true, Ending: strings.ToLower(state.String())}, nil
	}
	status := Status{Known: true}
	for _, pending := range reply.GetPendingActivities() {
		activity := Activity{id: pending.GetActivityId(), workflowID: ref.WorkflowID(), execution: info.GetExecution().GetRunId()}
		_, task, _ := strings.Cut(activity.id, "@")
		_, err := fmt.Sscanf(task, "%d.%d", &activity.Task.Attempt, &activity.Task.Placement)
		if err == nil && pending.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			status.Delivered = append(status.Delivered, activity)
		}
	}
	return status, nil
}

// EndActivity answers in place of a worker. With a zero result, the workflow asks the store what has become of the attempt.
func (c Client) EndActivity(ctx context.Context, activity Activity, result model.Result) error {
	return unlessGone(temporal.Complete(result, func(value any, failure error) error {
		return c.Temporal.CompleteActivityByID(ctx, c.Namespace, activity.workflowID, activity.execution, activity.id, value, failure)
	}))
}

func unlessGone(err error) error {
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return nil
	}
	return err
}
