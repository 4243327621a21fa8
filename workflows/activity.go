package workflows

import (
	"context"
	"fmt"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/rota/rota/internal/model"
)

// ActivityID names the attempt and its placement, so that an answer which comes late cannot end a later activity.
func ActivityID(a model.Attempt) string {
	return fmt.Sprintf("%s@%d.%d", model.Label(a.Step, a.Position()), a.ID, a.Placement)
}

// Activity is an open activity of a run's workflow.
type Activity struct {
	// Task is zero for an activity of format 1.
	Task                      model.TaskID
	id, workflowID, execution string
}

func delivered(workflow *workflowservice.DescribeWorkflowExecutionResponse) (activities []Activity) {
	execution := workflow.GetWorkflowExecutionInfo().GetExecution()
	for _, pending := range workflow.GetPendingActivities() {
		if pending.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			continue
		}
		activity := Activity{id: pending.GetActivityId(), workflowID: execution.GetWorkflowId(), execution: execution.GetRunId()}
		_, task, _ := strings.Cut(activity.id, "@")
		_, _ = fmt.Sscanf(task, "%d.%d", &activity.Task.Attempt, &activity.Task.Placement)
		activities = append(activities, activity)
	}
	return activities
}

// EndActivity answers in place of a worker. The workflow then asks the ledger what has become of the attempt.
func (c Client) EndActivity(ctx context.Context, activity Activity, state model.State) error {
	var result error
	switch {
	case !state.Ended():
		result = temporal.NewApplicationError("no worker answered for this activity", "not begun")
	case state != model.Succeeded:
		result = temporal.NewApplicationError("the attempt "+state.Verb(), string(state))
	}
	return unlessGone(c.Temporal.CompleteActivityByID(ctx, c.Namespace, activity.workflowID, activity.execution, activity.id, nil, result))
}
