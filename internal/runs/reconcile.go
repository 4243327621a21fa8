package runs

import (
	"context"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

const (
	reconcileEvery = 5 * time.Second
	// These keep the cost flat however many runs are open. Those with a step on a worker have a round of their own,
	// so that their turns come as often however many others only wait.
	busyLookUpsPerPass = 100
	lookUpsPerPass     = 25
	forgetWorkersFor   = 24 * time.Hour
)

// A reconciler settles the runs whose workflow ended behind Rota's back, and ends the stray activities that nothing has pointed to.
type reconciler struct {
	*Service
	list    func(*store.Reader) ([]string, error)
	perPass int
	line    []string // The runs that are still to be looked up in this round.
}

func (r *reconciler) pass(ctx context.Context) (err error) {
	if len(r.line) == 0 {
		// The round starts with the next pass, by when most runs have ended by themselves.
		r.line, err = r.list(r.Store.Read(ctx))
		return err
	}
	for lookUps := 0; len(r.line) > 0 && lookUps < r.perPass && err == nil; r.line = r.line[1:] {
		var run model.Run
		if run, err = r.Store.Read(ctx).Run(r.line[0]); err == nil && run.Admitted && !run.OldWorkflow {
			lookUps++
			err = r.compare(ctx, run)
		}
	}
	if model.Refused(err) { // The run has been deleted.
		return nil
	}
	return err
}

func (s *Service) statusOf(ctx context.Context, run model.Run) (workflows.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	return s.Workflows.Status(ctx, run.Ref())
}

func (r *reconciler) compare(ctx context.Context, run model.Run) error {
	status, err := r.statusOf(ctx, run)
	var reason string
	switch {
	case err != nil:
		return err
	case status.Ending != "":
		reason = "its workflow ended in Temporal as " + status.Ending + " before the run did"
	case !status.Known && run.State == model.Running:
		reason = "its workflow is gone from Temporal"
	default:
		return r.endStrays(ctx, run.ID, status)
	}
	return r.Store.Update(ctx, func(tx *store.Tx) error {
		rt, err := r.openLive(tx, run.Ref())
		if rt == nil || err != nil { // A workflow closes its row before it ends.
			return err
		}
		tx.AfterCommit(func() { r.Log.Warn(reason, "run", run.ID) })
		rt.run.CancelReason = reason
		return rt.abandon(model.Outcome{State: model.Failed, Reason: reason})
	})
}

func forgetWorkers(tx *store.Tx) error { return tx.ForgetWorkers(tx.Now.Add(-forgetWorkersFor)) }
