package runs

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/text/excerpt"
)

// All that Temporal hears of an outcome is made here, from what the store holds for anyone to see.

const linesOfLog = 20

// ownWords matches the reasons that hold nothing from a user's DAG, data or programs.
var ownWords = regexp.MustCompile(`^(exit code \d+|(it|the run) took longer than its timeout of [0-9a-z.]+)`)

// resultOf gives Temporal's copy of an outcome, in some bytes for each of its parts.
func (s *Service) resultOf(outcome model.Outcome, outputs model.Outputs, limit int) model.Result {
	result := model.Result{State: outcome.State, Final: outcome.Final}
	switch {
	case s.UserText:
		result.Reason, result.Outputs = outcome.Reason, outputs.Preview(limit)
	case outcome.State != model.Succeeded:
		result.Reason = cmp.Or(ownWords.FindString(outcome.Reason), "it "+outcome.State.Verb()+"; the console says why")
	}
	return result.Fit(limit)
}

// attemptResult is resultOf for an attempt that has ended. That of a failure has the end of its log.
func (s *Service) attemptResult(r *store.Reader, a model.Attempt, outputs model.Outputs) (model.Result, error) {
	limit := previewLimit(a)
	result := s.resultOf(a.Outcome(), outputs, limit)
	if !s.UserText || !a.State.Failure() {
		return result, nil
	}
	tail, err := r.LogTail(a, limit)
	if text := strings.TrimRight(strings.ToValidUTF8(string(tail), ""), "\r\n"); text != "" {
		lines := strings.Split(text, "\n")
		result.Log = lines[max(0, len(lines)-linesOfLog):]
	}
	return result.Fit(limit), err
}

// storedResult is attemptResult for a caller that does not have the outputs.
func (s *Service) storedResult(r *store.Reader, a model.Attempt) (model.Result, error) {
	part, err := r.Part(a.RunID, a.Step, a.Part)
	if err != nil && !model.Refused(err) { // A repair has forgotten it.
		return model.Result{}, err
	}
	return s.attemptResult(r, a, part.Outputs)
}

func previewLimit(a model.Attempt) int {
	if a.Fanned {
		return model.MaxPartPreview
	}
	return model.MaxPreview
}

// runResult is resultOf for a run that has ended. That of a failure names the step, and has the end of its log.
func (rt *runTx) runResult() (model.Result, error) {
	result := rt.resultOf(model.Outcome{State: rt.run.State, Reason: rt.run.Reason}, rt.run.Outputs, model.MaxPreview)
	if !rt.run.State.Failure() {
		return result, nil
	}
	steps, err := rt.tx.Steps(rt.run.ID)
	if err != nil {
		return result, err
	}
	step := worstStep(rt.spec, steps)
	if rt.stopping() {
		step = rt.stoppedStep(steps)
	}
	if step.Name == "" {
		return result, nil
	}
	cause := rt.resultOf(model.Outcome{State: step.State, Reason: step.Reason}, nil, model.MaxPreview)
	if a, found, err := rt.tx.FailedAttempt(step); err != nil {
		return result, err
	} else if found {
		if cause, err = rt.attemptResult(rt.tx.Reader, a, nil); err != nil {
			return result, err
		}
	}
	if result.Log = cause.Log; rt.stopping() {
		result.Reason += ", and stopped step " + step.Name
	} else if !rt.UserText {
		result.Reason = "step " + step.Name + " " + step.State.Verb() + ": " + cause.Reason + " (" + rt.consoleURL(rt.run.ID) + ")"
	}
	return result, nil
}

// stoppedStep is the first that the run's timeout cut short. It is zero if there is none.
func (rt *runTx) stoppedStep(steps map[string]model.Step) model.Step {
	for _, step := range rt.spec.Steps {
		if row := steps[step.Name]; row.State == model.TimedOut && strings.HasSuffix(row.Reason, rt.run.CancelReason) {
			return row
		}
	}
	return model.Step{}
}

// waitReason says why a part waits, for the Web UI.
func (s *Service) waitReason(reason string, kind model.WaitKind) string {
	if s.UserText {
		return excerpt.Of(reason, model.MaxPartPreview)
	}
	return "waiting for " + kind.Noun()
}
