package ledger

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rota/rota/internal/excerpt"
	"github.com/rota/rota/internal/idempotency"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// The longest texts that are kept of a worker's report, in bytes.
const (
	maxReason   = 2000
	maxProgress = 200
)

// Report stores what a worker tells of its attempt. With its outcome, it returns the result for the attempt's activity.
// A stale attempt's report is a model.ErrConflict.
func (l *Ledger) Report(ctx context.Context, report model.Report) (model.Result, error) {
	if len(report.Checkpoint) > model.MaxOutputs {
		return model.Result{}, model.Refuse(model.ErrInvalid, "a checkpoint has at most %d KiB", model.MaxOutputs>>10)
	}
	return store.Get(ctx, l.Store, func(tx *store.Tx) (model.Result, error) {
		b, a, err := l.openAttempt(tx, report.Ticket)
		switch {
		case err != nil:
			return model.Result{}, err
		case a.Phase == model.Over && report.Outcome != nil && a.Outcome() == b.outcomeOf(report):
			return l.storedResult(tx.Reader, a) // The answer to the same report was lost.
		case a.Phase != model.Claimed:
			return model.Result{}, errStale
		}
		if err := b.record(&a, report); err != nil || report.Outcome == nil {
			return model.Result{}, err
		}
		if a.State != model.Succeeded {
			report.Outputs = nil
		}
		return l.attemptResult(tx.Reader, a, report.Outputs.Shown())
	})
}

func (b *book) record(a *model.Attempt, report model.Report) error {
	if err := b.addOutput(a, report); err != nil {
		return err
	}
	if err := b.saveCheckpoint(*a, report.Checkpoint); err != nil {
		return err
	}
	a.Progress = cmp.Or(clip(report.Progress, maxProgress), a.Progress)
	switch {
	case report.Outcome == nil:
		return b.tx.SaveAttempt(*a)
	case report.Outputs.Plain().Size() > model.MaxOutputs:
		return b.endAttempt(a, b.outcomeOf(report), nil)
	}
	return b.endAttempt(a, b.outcomeOf(report), report.Outputs)
}

// outcomeOf gives the outcome to record for the one that a worker reports.
func (b *book) outcomeOf(report model.Report) model.Outcome {
	outcome := *report.Outcome
	outcome.Reason = clip(outcome.Reason, maxReason)
	switch size := report.Outputs.Plain().Size(); {
	case outcome.State == model.Cancelled && b.stopping():
		return b.stopped()
	case outcome.State == model.Succeeded && size > model.MaxOutputs:
		return model.Outcome{State: model.Failed, Reason: model.ErrOutputsTooLarge.Error(), Final: true}
	case outcome.State != model.Succeeded && !outcome.State.Failure():
		return model.Outcome{State: model.Lost, Reason: fmt.Sprint("its worker stopped it unasked: ", outcome.Reason)}
	}
	return outcome
}

// addOutput passes over what an earlier sending of the report has stored.
func (b *book) addOutput(a *model.Attempt, report model.Report) error {
	known := min(max(a.LogEnd-report.Offset, 0), int64(len(report.Output)))
	entry := model.Entry{
		RunID: a.RunID, Step: a.Step, Part: a.Position(), Attempt: a.Number,
		Offset: report.Offset + known, Output: report.Output[known:],
	}
	if len(entry.Output) == 0 {
		return nil
	}
	a.LogEnd = entry.Offset + int64(len(entry.Output))
	return cmp.Or(b.tx.AddEntry(entry), b.tx.TrimOutput(entry))
}

func (b *book) saveCheckpoint(a model.Attempt, checkpoint []byte) error {
	if len(checkpoint) == 0 {
		return nil
	}
	part, err := b.tx.Part(a.RunID, a.Step, a.Part)
	if err != nil {
		return err
	}
	part.Checkpoint = b.Vault.Seal(checkpointLabel(part), checkpoint)
	return b.tx.SavePart(part)
}

func checkpointLabel(part model.Part) string { return idempotency.First(part.RunID, "", part) }

// clip makes a worker's text fit for any database.
func clip(text string, most int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(excerpt.Of(text, most), "\x00", ""), "")
}
