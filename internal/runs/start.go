package runs

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

// parentStartsWithin is how long the dispatcher leaves a run for its caller or parent to start as a child workflow.
const parentStartsWithin = 10 * time.Second

// StartWorkflow implements scheduler.Workflows.
func (s *Service) StartWorkflow(ctx context.Context, run model.Run) error {
	start, err := s.describeStart(s.Store.Read(ctx), run)
	switch {
	case err != nil:
		return err
	case run.OldWorkflow:
		return s.Workflows.Replace(ctx, start)
	}
	return s.Workflows.Start(ctx, start)
}

// CancelWorkflow implements scheduler.Workflows.
func (s *Service) CancelWorkflow(ctx context.Context, ref model.RunRef) error {
	return s.Workflows.Cancel(ctx, ref)
}

// leaveToParent gives what this run's workflow needs to start another as its child, or nil if that run cannot start now.
func (rt *runTx) leaveToParent(run model.Run) (*workflows.Start, error) {
	if run.State != model.Queued || !run.Admitted || run.OldWorkflow {
		return nil, nil
	}
	if run.ParentStartsUntil.IsZero() {
		run.ParentStartsUntil = model.At(rt.tx.Now.Add(parentStartsWithin))
		if err := rt.tx.SaveRun(run); err != nil {
			return nil, err
		}
	}
	start, err := rt.describeStart(rt.tx.Reader, run)
	return &start, err
}

func (s *Service) describeStart(r *store.Reader, run model.Run) (workflows.Start, error) {
	input := workflows.Input{
		RunRef: run.Ref(), Slot: run.ScheduledAt.Time, Date: run.Date, Cause: run.Cause, Parent: run.Parent, Console: s.consoleURL(run.ID),
	}
	if s.UserText {
		input.Params = run.Params.Outputs().Preview(model.MaxPreview)
	}
	details := input.ConsoleLink()
	if run.Repairs > 0 {
		details += "\n\nIt repairs " + s.workflowLink(model.RunRef{Run: run.ID, Generation: run.Repairs})
	}
	if run.Parent != "" {
		parent, err := r.Unlocked().Run(run.Parent)
		if err == nil {
			details += "\n\nIt comes from " + s.workflowLink(parent.Ref())
		} else if !model.Refused(err) {
			return workflows.Start{}, err
		}
	}
	return workflows.Start{DAG: run.DAG, Input: input, Details: details}, nil
}

func (s *Service) consoleURL(run string) string { return s.URL + "/runs/" + url.PathEscape(run) }

func (s *Service) workflowLink(ref model.RunRef) string {
	return fmt.Sprintf("[`%s`](%s)", ref.WorkflowID(), s.URL+ref.WorkflowPath())
}
