package workflows

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// MarkerID is the ID of a workflow that never runs. It marks a namespace as one installation's.
const MarkerID = "rota-installation"

const markerMemo, none = "installation", "(none)"

// Mark claims the namespace for an installation, unless another has. It returns the one that holds it.
// Two that shared a namespace would take each other's workflows and steps.
func (c Client) Mark(ctx context.Context, installation string) (holder string, err error) {
	options := client.StartWorkflowOptions{
		ID: MarkerID, TaskQueue: MarkerID, Memo: map[string]any{markerMemo: installation},
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary:            "Marks this namespace as one Rota's. Leave it open.",
		// This also shows that the keywords can be used, which takes some seconds after they have been added.
		TypedSearchAttributes: Start{DAG: none, Input: Input{Date: none, Cause: none, Parent: none}}.searchAttributes(),
	}
	for {
		_, failure := c.Temporal.ExecuteWorkflow(ctx, options, MarkerID)
		if failure == nil {
			break
		}
		if ctx.Err() != nil {
			return "", cmp.Or(err, failure)
		}
		err = failure
		time.Sleep(250 * time.Millisecond) //nolint:forbidigo // This is no workflow code.
	}
	marker, err := c.Temporal.DescribeWorkflowExecution(ctx, MarkerID, "")
	if err != nil {
		return "", err
	}
	err = converter.GetDefaultDataConverter().FromPayload(marker.GetWorkflowExecutionInfo().GetMemo().GetFields()[markerMemo], &holder)
	return holder, err
}
