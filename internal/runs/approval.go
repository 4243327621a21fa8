package runs

import (
	"slices"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/alerts/outbox"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
)

func (rt *runTx) beginApproval(approve *dag.Approve, a *model.Attempt, scope *runScope) (reason string, err error) {
	message, err := scope.text("approve.message", approve.Message)
	if err != nil {
		return "", err
	}
	a.Topic, reason = model.ApprovalTopic, "waiting for approval"
	if len(approve.Approvers) > 0 {
		reason += " by " + strings.Join(approve.Approvers, " or ")
	}
	if shown := strings.TrimSpace(message.ShownText()); shown != "" {
		reason += ": " + shown
	}
	rt.tx.AfterCommit(func() { rt.Log.Info("approval asked", "dag", rt.run.DAG, "run", rt.run.ID, "step", a.Step) })
	return reason, outbox.Outbox{Tx: rt.tx, Catalog: rt.Catalog}.ApprovalAsked(rt.run, a.Step, reason)
}

// Approve ends a step that waits for approval. The first answer stands.
func (s *Service) Approve(tx *store.Tx, runID, stepName string, answer protocol.Answer, by string) error {
	rt, step, err := s.openStep(tx, runID, stepName)
	if err != nil {
		return err
	}
	a, _, err := tx.LastAttempt(runID, stepName, 0)
	if err != nil {
		return err
	}
	if err := rt.mayAnswer(step, a, by); err != nil {
		return err
	}
	outcome := model.Outcome{State: model.Succeeded, Reason: "approved by " + by}
	if answer.Reject {
		outcome = model.Outcome{State: model.Failed, Reason: "rejected by " + by, Final: true}
	}
	if answer.Comment != "" {
		outcome.Reason += ": " + answer.Comment
	}
	outputs := model.Outputs{}
	outputs.SetText("by", by)
	outputs.SetText("comment", answer.Comment)
	if err := rt.endAttempt(&a, outcome, outputs.Values()); err != nil {
		return err
	}
	return tx.WakeAttempt(a)
}

func (rt *runTx) mayAnswer(step *dag.Step, a model.Attempt, by string) error {
	switch approve := step.Approve; {
	case approve == nil:
		return model.Refuse(model.ErrInvalid, "step %s is not an approval", step.Name)
	case a.Phase == model.Over && a.Generation == rt.run.Generation:
		return model.Refuse(model.ErrConflict, "step %s has ended: %s", step.Name, a.Reason)
	case a.Phase != model.Parked || rt.stopping():
		return model.Refuse(model.ErrConflict, "step %s is not waiting for approval", step.Name)
	case approve.Expires > 0 && rt.tx.Now.After(a.StartedAt.Add(approve.Expires.Std())):
		return model.Refuse(model.ErrConflict, "the approval expired after %s", approve.Expires)
	case rt.Alone: // Whoever is at the terminal can edit the file, too.
		return nil
	case len(approve.Approvers) > 0 && !slices.Contains(approve.Approvers, by):
		return model.Refuse(model.ErrForbidden, "only %s may answer, and you are %s", strings.Join(approve.Approvers, " or "), by)
	case approve.NotStarter && (by == rt.run.StartedBy || slices.Contains(rt.run.RerunBy, by)):
		return model.Refuse(model.ErrForbidden, "you (%s) started this run, so someone else must answer", by)
	}
	return nil
}

func (s *Service) openStep(tx *store.Tx, runID, name string) (*runTx, *dag.Step, error) {
	rt, err := s.open(tx, runID)
	if err != nil {
		return nil, nil, err
	}
	if step := rt.spec.Step(name); step != nil {
		return rt, step, nil
	}
	return nil, nil, model.Refuse(model.ErrNotFound, "run %s has no step %q", runID, name)
}
