package console

import (
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

type runListView struct {
	Runs     []model.Run
	Found    *protocol.LogMatches
	Backfill *protocol.BackfillView
	// Before is where the next page starts, if there is one.
	Before string
}

// States lists those that a run can be in.
func (runListView) States() []model.State {
	return append([]model.State{model.Queued, model.Running}, protocol.EndStates...)
}

// Cancellable reports whether the backfill has runs that are open.
func (r runListView) Cancellable() bool {
	return r.Backfill.States[model.Queued]+r.Backfill.States[model.Running] > 0
}

func (v *visit) runList() (err error) {
	filter := protocol.RunFilter{
		DAG: v.word("dag"), State: model.State(v.word("state")), Worker: v.word("worker"),
		Backfill: v.word("backfill"), Parent: v.word("parent"), Before: v.word("before"),
	}
	if filter.Since, err = v.moment("since"); err != nil {
		return err
	}
	if filter.Until, err = v.moment("until"); err != nil {
		return err
	}
	var view runListView
	if filter.Backfill != "" {
		backfill, err := v.ops.BackfillProgress(v.ctx, filter.Backfill)
		if view.Backfill = &backfill; err != nil {
			return err
		}
	}
	if err := view.find(v, filter); unlessNotFound(err) != nil { // A DAG's name with a slip in it matches nothing.
		return err
	}
	return v.show(page{Template: "runs", Title: "Runs", Section: "/runs", Live: view.Found == nil, Data: view})
}

func (r *runListView) find(v *visit, filter protocol.RunFilter) (err error) {
	if text := v.text("text"); text != "" {
		found, err := v.ops.SearchLogs(v.ctx, protocol.LogSearch{RunFilter: filter, Text: text, Run: v.word("run")})
		r.Found, r.Before = &found, found.Before
		return err
	}
	filter.Limit = pageSize + 1
	if r.Runs, err = v.ops.Runs(v.ctx, filter); len(r.Runs) > pageSize {
		r.Runs, r.Before = r.Runs[:pageSize], r.Runs[pageSize-1].ID
	}
	return err
}

// moment reads a time in the visitor's zone.
func (v *visit) moment(name string) (time.Time, error) {
	at := dag.Moment(v.word(name)).In(v.zone())
	if at.IsZero() && v.word(name) != "" {
		return at, model.Refuse(model.ErrInvalid, "%q is not a time such as 2027-01-31 09:00", v.word(name))
	}
	return at, nil
}
