package ledger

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
func (l *Ledger) StartWorkflow(ctx context.Context, run model.Run) error {
	start, err := l.describeStart(l.Store.Read(ctx), run)
	switch {
	case err != nil:
		return err
	case run.OldWorkflow:
		return l.Workflows.Replace(ctx, start)
	}
	return l.Workflows.Start(ctx, start)
}

// CancelWorkflow implements scheduler.Workflows.
func (l *Ledger) CancelWorkflow(ctx context.Context, ref model.RunRef) error {
	return l.Workflows.Cancel(ctx, ref)
}

// leaveToParent gives what this run's workflow needs to start another as its child, or nil if that run cannot start now.
func (b *book) leaveToParent(run model.Run) (*workflows.Start, error) {
	if run.State != model.Queued || !run.Admitted || run.OldWorkflow {
		return nil, nil
	}
	if run.ParentStartsUntil.IsZero() {
		run.ParentStartsUntil = model.At(b.tx.Now.Add(parentStartsWithin))
		if err := b.tx.SaveRun(run); err != nil {
			return nil, err
		}
	}
	start, err := b.describeStart(b.tx.Reader, run)
	return &start, err
}

func (l *Ledger) describeStart(r *store.Reader, run model.Run) (workflows.Start, error) {
	input := workflows.Input{
		RunRef: run.Ref(), Slot: run.ScheduledAt.Time, Date: run.Date, Cause: run.Cause, Parent: run.Parent, Console: l.consoleURL(run.ID),
	}
	if l.UserText {
		input.Params = run.Params.Outputs().Preview(model.MaxPreview)
	}
	details := fmt.Sprintf("[Steps and logs in the console](%s)", input.Console)
	if run.Generation > 1 {
		earlier, err := r.EarlierGeneration(run.Ref())
		if err != nil {
			return workflows.Start{}, err
		}
		if earlier > 0 {
			details += "\n\nIt repairs " + l.workflowLink(model.RunRef{Run: run.ID, Generation: earlier})
		}
	}
	if run.Parent != "" {
		parent, err := r.Run(run.Parent)
		if err == nil {
			details += "\n\nIt comes from " + l.workflowLink(parent.Ref())
		} else if !model.Refused(err) {
			return workflows.Start{}, err
		}
	}
	return workflows.Start{DAG: run.DAG, Input: input, Details: details}, nil
}

func (l *Ledger) consoleURL(run string) string { return l.URL + "/runs/" + url.PathEscape(run) }

func (l *Ledger) workflowLink(ref model.RunRef) string {
	return fmt.Sprintf("[`%s`](%s)", ref.WorkflowID(), l.URL+ref.WorkflowPath())
}
