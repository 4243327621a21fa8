package workflows

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
)

// Names in Temporal. Open runs depend on them, so they never change.
const (
	Type = "rota.run"
	// DAGKeyword is the search attribute that holds a run's DAG.
	DAGKeyword = "RotaDAG"

	// Queue is the task queue of all runs.
	Queue = "rota.runs"

	wakeSignal = "wake"

	claimActivity   = "claim"
	advanceActivity = "advance"
	haltActivity    = "halt"
	closeActivity   = "close"
)

// NewWorker returns the Temporal worker that interprets runs. If steps is above 0, it can also run that many
// activities. Temporal hands it those along with the reply that schedules them, which saves each a write and a poll.
func NewWorker(c client.Client, ledger Ledger, steps int) worker.Worker {
	w := worker.New(c, Queue, worker.Options{
		DeadlockDetectionTimeout:         30 * time.Second, // The default of 1 s takes a busy CPU for a deadlock.
		MaxConcurrentWorkflowTaskPollers: 8, LocalActivityWorkerOnly: steps == 0,
		MaxConcurrentActivityExecutionSize: steps, MaxEagerActivityReservationsPerWorkflowTask: new(maxBatch),
	})
	w.RegisterWorkflowWithOptions(Run, workflow.RegisterOptions{Name: Type})
	w.RegisterActivityWithOptions(ledger.Claim, activity.RegisterOptions{Name: claimActivity})
	w.RegisterActivityWithOptions(ledger.Advance, activity.RegisterOptions{Name: advanceActivity})
	w.RegisterActivityWithOptions(ledger.Halt, activity.RegisterOptions{Name: haltActivity})
	w.RegisterActivityWithOptions(ledger.Close, activity.RegisterOptions{Name: closeActivity})
	return w
}

// Client reaches the workflows of runs. Each of its calls may be repeated.
type Client struct {
	Temporal  client.Client
	Namespace string
}

// Start starts the workflow of a run's generation, unless it has or has had one.
func (c Client) Start(ctx context.Context, run model.Run) error {
	_, err := c.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                    run.Ref().WorkflowID(),
		TaskQueue:             Queue,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		TypedSearchAttributes: temporal.NewSearchAttributes(temporal.NewSearchAttributeKeyKeyword(DAGKeyword).ValueSet(run.DAG)),
		StaticSummary:         fmt.Sprintf("`%s` for %s", run.DAG, model.Stamp(run.ScheduledAt.Time)),
		EnableEagerStart:      true,
	}, Type, Input{RunRef: run.Ref()})
	return err
}

// Cancel asks a workflow to stop its run.
func (c Client) Cancel(ctx context.Context, ref model.RunRef) error {
	return unlessGone(c.Temporal.CancelWorkflow(ctx, ref.WorkflowID(), ""))
}

// Wake has a workflow ask again about steps and parts.
func (c Client) Wake(ctx context.Context, ref model.RunRef, wakeups []model.Wakeup) error {
	return unlessGone(c.Temporal.SignalWorkflow(ctx, ref.WorkflowID(), "", wakeSignal, wakeups))
}

// Status is what Temporal knows of a workflow.
type Status struct {
	Known bool
	// Ending is how it ended, in Temporal's words, or "" if it is open.
	Ending string
	// Delivered lists the open activities that Temporal has handed to a worker. Only an answer ends those.
	Delivered []Activity
}

// Status looks a workflow up.
func (c Client) Status(ctx context.Context, ref model.RunRef) (Status, error) {
	reply, err := c.Temporal.DescribeWorkflowExecution(ctx, ref.WorkflowID(), "")
	if err != nil {
		return Status{}, unlessGone(err)
	}
	status := reply.GetWorkflowExecutionInfo().GetStatus()
	if status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return Status{Known: true, Delivered: delivered(reply)}, nil
	}
	return Status{Known: true, Ending: strings.ToLower(status.String())}, nil
}

func unlessGone(err error) error {
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return nil
	}
	return err
}
