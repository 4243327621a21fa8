package runs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/runs/idempotency"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/text/excerpt"
)

// The longest texts that are kept of a worker's report, in bytes.
const (
	maxReason   = 2000
	maxProgress = 200
)

// Report stores what a worker tells of its attempt. With its outcome, it returns the result for the attempt's activity.
// A stale attempt's report is a model.ErrConflict.
func (s *Service) Report(ctx context.Context, report model.Report) (model.Result, error) {
	if len(report.Checkpoint) > model.MaxOutputs {
		return model.Result{}, model.Refuse(model.ErrInvalid, "a checkpoint has at most %d KiB", model.MaxOutputs>>10)
	}
	cut := s.fitOutput(&report)
	output, done, err := s.logs.admit(ctx, report)
	if err != nil {
		return model.Result{}, err
	}
	defer done()
	return store.Get(ctx, s.Store.OfRun(report.Ticket.Run), func(tx *store.Tx) (model.Result, error) {
		if err := tx.PreloadAttempt(report.Ticket.Run, report.Ticket.Attempt, report.Outcome != nil); err != nil {
			return model.Result{}, err
		}
		rt, a, err := s.openAttempt(tx, report.Ticket)
		switch {
		case err != nil:
			return model.Result{}, err
		case a.Phase == model.Over && report.Outcome != nil && a.Outcome() == rt.outcomeOf(report):
			return s.storedResult(tx.Reader, a) // The answer to the same report was lost.
		case a.Phase != model.Claimed:
			return model.Result{}, errStale
		}
		if err := rt.record(&a, report, output, cut); err != nil || report.Outcome == nil {
			return model.Result{}, err
		}
		if a.State != model.Succeeded {
			report.Outputs = nil
		}
		return s.attemptResult(tx.Reader, a, report.Outputs.Shown())
	})
}

func (rt *runTx) record(a *model.Attempt, report model.Report, output store.Output, cut logCut) error {
	if err := rt.addOutputAround(cut, a, report.Offset, output); err != nil {
		return err
	}
	if err := rt.saveCheckpoint(*a, report.Checkpoint); err != nil {
		return err
	}
	a.Progress = cmp.Or(clip(report.Progress, maxProgress), a.Progress)
	switch {
	case report.Outcome == nil:
		return rt.tx.SaveAttempt(*a)
	case report.Outputs.Plain().Size() > model.MaxOutputs:
		return rt.endAttempt(a, rt.outcomeOf(report), nil)
	}
	return rt.endAttempt(a, rt.outcomeOf(report), report.Outputs)
}

// outcomeOf gives the outcome to record for the one that a worker reports.
func (rt *runTx) outcomeOf(report model.Report) model.Outcome {
	outcome := *report.Outcome
	outcome.Reason = clip(outcome.Reason, maxReason)
	switch size := report.Outputs.Plain().Size(); {
	case outcome.State == model.Cancelled && rt.stopping():
		return rt.stopped()
	case outcome.State == model.Succeeded && size > model.MaxOutputs:
		return model.Outcome{State: model.Failed, Reason: model.ErrOutputsTooLarge.Error(), Final: true}
	case outcome.State != model.Succeeded && !outcome.State.Failure():
		return model.Outcome{State: model.Lost, Reason: fmt.Sprint("its worker stopped it unasked: ", outcome.Reason)}
	}
	return outcome
}

// addOutput passes over what an earlier sending of the report has stored.
func (rt *runTx) addOutput(a *model.Attempt, offset int64, output store.Output) error {
	if known := min(a.LogEnd-offset, int64(len(output.Raw))); known > 0 {
		offset, output = offset+known, store.Output{Raw: output.Raw[known:]}
	}
	if len(output.Raw) == 0 {
		return nil
	}
	a.LogEnd = offset + int64(len(output.Raw))
	return rt.tx.AddOutput(model.Entry{RunID: a.RunID, Step: a.Step, Part: a.Position(), Attempt: a.Number, Offset: offset}, output)
}

func (rt *runTx) saveCheckpoint(a model.Attempt, checkpoint []byte) error {
	if len(checkpoint) == 0 {
		return nil
	}
	part, err := rt.tx.Part(a.RunID, a.Step, a.Part)
	if err != nil {
		return err
	}
	part.Checkpoint = rt.Vault.Seal(checkpointLabel(part), checkpoint)
	return rt.tx.SavePart(part)
}

func checkpointLabel(part model.Part) string { return idempotency.First(part.RunID, "", part) }

// clip makes a worker's text fit for any database.
func clip(text string, most int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(excerpt.Of(text, most), "\x00", ""), "")
}
