package runs

import (
	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// prepareInTrial is prepareStep for `rota run --step`. That step runs whatever its condition says, and no other does.
func (rt *runTx) prepareInTrial(step *dag.Step) (model.Outcome, error) {
	if _, given := rt.Trial.Given[step.Name]; step.Name != rt.Trial.Step && !given {
		return model.Outcome{State: model.Skipped, Reason: "only step " + rt.Trial.Step + " runs"}, nil
	} else if step.Name != rt.Trial.Step {
		return rt.standIn(step, model.StoodIn)
	}
	scope, err := rt.scope("step "+step.Name, step.Reads(), nil)
	if err != nil {
		return model.Outcome{}, err
	}
	return rt.beginParts(step, scope)
}

// standIn lets a step succeed without running, with the outputs that are given for it.
func (rt *runTx) standIn(step *dag.Step, reason string) (model.Outcome, error) {
	parts, given := rt.Trial.Given[step.Name]
	if !given || rt.Trial.DAG != rt.run.DAG {
		parts = []model.Outputs{nil}
	}
	for i, outputs := range parts {
		if err := rt.tx.SavePart(model.Part{RunID: rt.run.ID, Step: step.Name, Index: i, State: model.Succeeded, Outputs: outputs}); err != nil {
			return model.Outcome{}, err
		}
	}
	return model.Outcome{State: model.Succeeded, Reason: reason}, nil
}
