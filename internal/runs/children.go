package runs

import (
	"fmt"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store/catalog"
	"github.com/rota/rota/workflows"
)

// end closes the run and adds its children in one transaction, so that each comes once, whatever crashes.
func (rt *runTx) end(outcome model.Outcome) error {
	if err := rt.Scheduler.End(rt.tx, rt.run, outcome); err != nil {
		return err
	}
	rt.run.State, rt.run.Reason = outcome.State, outcome.Reason
	named := map[string]int{}
	for _, child := range rt.spec.Children {
		named[child.DAG]++
		if !follows(child.On, outcome.State) || rt.Trial.OneStep(rt.run.DAG) {
			continue
		}
		run := rt.sameSlot(model.ByParent)
		// A retry that ends the same way as before finds this key taken.
		run.TriggerKey = fmt.Sprintf("child:%s:%d:%t", rt.run.ID, named[child.DAG], outcome.State == model.Succeeded)
		if err := rt.addChild(child, run); err != nil {
			return err
		}
	}
	return nil
}

func follows(on dag.ChildOn, state model.State) bool {
	return on == dag.OnAlways || on == dag.OnSuccess && state == model.Succeeded || on == dag.OnFailure && state.Failure()
}

func (rt *runTx) addChild(child dag.Child, run model.Run) error {
	row, found, err := rt.tx.Definition(string(dag.KindDAG), child.DAG)
	if !found || err != nil { // Applying the parent has made sure of the row, which even deletion keeps.
		return err
	}
	version, err := rt.Catalog.Version(rt.tx.Reader, row.VersionID)
	if err != nil {
		return err
	}
	scope, err := rt.scope(run.TriggerKey+" "+child.DAG, rt.spec.ClosingReads(), nil)
	if err == nil {
		var params model.Values
		params, err = scope.paramsFor(version.DAG, "params", child.Params)
		rt.Vault.SetParams(&run, params)
	}
	if failure, ok := model.AsFailure(err); ok {
		run.TriggerKey = "" // It has not run, so it may still follow a retry of its parent.
		_, err = rt.Scheduler.Record(rt.tx, version, run, model.Failed, "its parent could not give its "+failure.Reason)
		return err
	}
	if err != nil {
		return err
	}
	if filled, err := rt.Scheduler.FillChild(rt.tx, rt.run, child.DAG, run); filled || err != nil {
		return err
	}
	return rt.Scheduler.Offer(rt.tx, catalog.Live{Version: version, Row: row}, run)
}

// childrenToStart lists those that have been admitted. The dispatcher starts the ones that have to queue.
func (rt *runTx) childrenToStart() (starts []workflows.Start, err error) {
	if len(rt.spec.Children) == 0 {
		return nil, nil
	}
	offspring, err := rt.tx.Offspring(rt.run.ID)
	if err != nil {
		return nil, err
	}
	for _, child := range offspring {
		if child.Cause != model.ByParent || len(starts) == workflows.MaxBatch {
			continue
		}
		if child, err = rt.tx.Run(child.ID); err != nil { // Now locked.
			return nil, err
		}
		if start, err := rt.leaveToParent(child); err != nil {
			return nil, err
		} else if start != nil {
			starts = append(starts, *start)
		}
	}
	return starts, nil
}
