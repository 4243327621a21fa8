package workflows

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/rota/rota/internal/model"
)

// HistoryRetention is how long the namespace keeps a closed workflow.
func (c Client) HistoryRetention(ctx context.Context) (time.Duration, error) {
	reply, err := c.Temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace})
	return reply.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(), err
}

// DeleteHistories has Temporal delete every execution of the runs' workflows, up to the given generations.
func (c Client) DeleteHistories(ctx context.Context, runs []model.RunRef) error {
	executions, err := c.executionsOf(ctx, runs)
	for i := 0; i < len(executions) && err == nil; i++ {
		request := &workflowservice.DeleteWorkflowExecutionRequest{Namespace: c.Namespace, WorkflowExecution: executions[i]}
		_, err = c.Temporal.WorkflowService().DeleteWorkflowExecution(ctx, request)
		err = unlessGone(err)
	}
	if errors.As(err, new(*serviceerror.PermissionDenied)) || errors.As(err, new(*serviceerror.Unimplemented)) {
		return model.Refuse(model.ErrForbidden, "Temporal does not let Rota delete workflows: %v", err)
	}
	return err
}

// executionsOf finds several for a workflow that has continued as new, or has been replaced.
func (c Client) executionsOf(ctx context.Context, runs []model.RunRef) (executions []*common.WorkflowExecution, _ error) {
	var ids []string
	for _, ref := range runs {
		for ; ref.Generation > 0; ref.Generation-- {
			ids = append(ids, strconv.Quote(ref.WorkflowID()))
		}
	}
	request := &workflowservice.ListWorkflowExecutionsRequest{Namespace: c.Namespace, Query: "WorkflowId IN (" + strings.Join(ids, ", ") + ")"}
	for {
		page, err := c.Temporal.ListWorkflow(ctx, request)
		for _, info := range page.GetExecutions() {
			executions = append(executions, info.GetExecution())
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return executions, err
		}
	}
}
