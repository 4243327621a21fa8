package ops

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// PartsShown is how many shards or items of a step come with its run. Parts reads the rest.
const PartsShown = 100

// RunView is a run with its steps.
type RunView struct {
	model.Run
	Steps       []StepView `json:"steps" doc:"In the order of the file."`
	Children    []RunBrief `json:"children" doc:"The runs that it called, or that followed it."`
	TemporalURL string     `json:"temporal_url,omitempty"`
}

// StepView is a step of a run. One that the run has not reached is queued.
type StepView struct {
	model.Step
	Kind     dag.StepKind `json:"kind"`
	Needs    []string     `json:"needs,omitempty"`
	Progress string       `json:"progress,omitempty" example:"7 of 10"`

	// A step has either these,
	Outputs  model.Outputs   `json:"outputs,omitempty"`
	Attempts []model.Attempt `json:"attempts,omitempty"`
	Called   string          `json:"called,omitempty" doc:"The run that a call step started."`
	// or these.
	Fanned     bool                `json:"fanned,omitempty" doc:"It runs as shards or items."`
	PartStates map[model.State]int `json:"part_states,omitempty"`
	Parts      []PartView          `json:"parts,omitempty" doc:"The first 100."`
}

// PartView is a shard or an item.
type PartView struct {
	model.Part
	Attempts []model.Attempt `json:"attempts,omitempty"`
}

// Run reads a run.
func (o Ops) Run(ctx context.Context, id string) (RunView, error) {
	r := o.s.Store.Read(ctx)
	view, err := o.outline(r, id)
	if err != nil {
		return RunView{}, err
	}
	offspring, err := r.Offspring(id)
	if err != nil {
		return view, err
	}
	if view.Children, err = o.briefs(r, offspring); err != nil {
		return view, err
	}
	parts, err := r.PartsOfRun(id, PartsShown)
	if err != nil {
		return view, err
	}
	attempts, err := r.AttemptsOfRun(id, PartsShown)
	byStep := partsByStep(parts, attempts)
	for i := 0; i < len(view.Steps) && err == nil; i++ {
		err = view.Steps[i].fill(r, id, byStep[view.Steps[i].Name])
	}
	return view, err
}

// outline reads a run and its steps, without their parts.
func (o Ops) outline(r *store.Reader, id string) (view RunView, err error) {
	if view.Run, err = o.run(r, model.RoleViewer, id); err != nil {
		return RunView{}, err
	}
	if err := explain(r, &view.Run); err != nil {
		return view, err
	}
	if !view.StartedAt.IsZero() && !o.Caller.Limited() && !o.s.Runs.Alone {
		view.TemporalURL = o.s.URL + view.Ref().WorkflowPath()
	}
	version, err := o.s.Catalog.Version(r, view.VersionID)
	if err != nil {
		return view, err
	}
	rows, err := r.Steps(id)
	if view.Steps = []StepView{}; err != nil || len(rows) == 0 && view.State.Ended() {
		return view, err
	}
	for _, step := range version.DAG.Steps {
		row := rows[step.Name]
		row.Name, row.State = step.Name, cmp.Or(row.State, model.Queued)
		view.Steps = append(view.Steps, StepView{Step: row, Kind: step.Kind(), Needs: step.Needs, Fanned: step.Fans()})
	}
	return view, nil
}

// fill adds what a step's first parts tell.
func (v *StepView) fill(r *store.Reader, run string, parts []PartView) (err error) {
	if v.Fanned && len(parts) > 0 {
		v.PartStates, err = r.PartStates(run, v.Name)
		v.showParts(parts)
	} else if len(parts) > 0 {
		v.showOnlyPart(parts[0])
	}
	return err
}

func (v *StepView) showOnlyPart(part PartView) {
	v.Outputs, v.Attempts, v.Called = part.Outputs, part.Attempts, part.Called
	if len(part.Attempts) > 0 {
		v.Progress = part.Attempts[len(part.Attempts)-1].Progress
	}
	if v.State == model.Running {
		v.State, v.Reason = part.State, part.Reason
	}
}

func (v *StepView) showParts(parts []PartView) {
	total := 0
	for _, n := range v.PartStates {
		total += n
	}
	v.Parts, v.Progress = parts, fmt.Sprintf("%d of %d", v.PartStates[model.Succeeded], total)
	// It waits if every part that is open does.
	var waiting []PartView
	for _, part := range parts {
		if part.State == model.Running {
			return
		}
		if part.State == model.Waiting {
			waiting = append(waiting, part)
		}
	}
	if v.State == model.Running && len(waiting) > 0 {
		v.State, v.Reason = model.Waiting, waiting[0].Reason
	}
}

func partsByStep(parts []model.Part, attempts []model.Attempt) map[string][]PartView {
	byPart := map[string][]model.Attempt{}
	for _, a := range attempts {
		byPart[model.Label(a.Step, a.Part)] = append(byPart[model.Label(a.Step, a.Part)], a)
	}
	byStep := map[string][]PartView{}
	for _, part := range parts {
		byStep[part.Step] = append(byStep[part.Step], partView(part, byPart[model.Label(part.Step, part.Index)]))
	}
	return byStep
}

// partView lets a part that is open stand as its open attempt does.
func partView(part model.Part, attempts []model.Attempt) PartView {
	if n := len(attempts); part.State == model.Running && n > 0 && attempts[n-1].Phase != model.Over {
		part.State, part.Reason = attempts[n-1].State, attempts[n-1].Reason
	}
	return PartView{part, attempts}
}

// PartFilter picks a page of a step's shards or items.
type PartFilter struct {
	State model.State `query:"state" doc:"Running includes those that wait."`
	From  int         `query:"from" minimum:"0" doc:"The lowest index."`
	Limit int         `query:"limit" minimum:"0" maximum:"1000" doc:"The default is 100."`
}

// Parts lists the shards or items of a step.
func (o Ops) Parts(ctx context.Context, id, step string, filter PartFilter) ([]PartView, error) {
	r := o.s.Store.Read(ctx)
	if _, err := o.run(r, model.RoleViewer, id); err != nil {
		return nil, err
	}
	parts, err := r.PartsFrom(id, step, filter.State, filter.From, limit(filter.Limit, PartsShown, 1000))
	if err != nil {
		return nil, err
	}
	views := make([]PartView, len(parts))
	for i, part := range parts {
		attempts, err := r.AttemptsOfPart(id, step, part.Index)
		if err != nil {
			return nil, err
		}
		views[i] = partView(part, attempts)
	}
	return views, nil
}
