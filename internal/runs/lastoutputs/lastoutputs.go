// Package lastoutputs finds a run's run.last_outputs: those of the last success with the same parameters.
//
// A run is put in its parameter set only when a lookup reaches it, newest first. So a lookup is a few seeks
// in an index, the end of a run costs nothing, and runs from before there were sets need no migration.
package lastoutputs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/vault"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
)

// page is how many runs are put in their sets at a time.
const page = 100

// An index is the successful runs of one DAG, by parameter set.
type index struct {
	tx      *store.Tx
	catalog *catalog.Catalog
	vault   *vault.Vault
	live    *dag.Spec
	rules   rules
}

// open returns the index of a DAG, even a deleted one, as its newest version divides it.
func open(tx *store.Tx, c *catalog.Catalog, v *vault.Vault, name string) (index, error) {
	version, err := c.Newest(tx.Reader, dag.KindDAG, name)
	if err != nil {
		return index{}, err
	}
	stored, err := tx.ParamSetRules(name)
	x := index{tx, c, v, version.DAG, rulesOf(version.DAG, stored)}
	switch {
	case err != nil || maps.Equal(stored, x.rules):
		return x, err
	case splits(stored, x.rules): // Nothing says which of the new sets the deleted runs would be in.
		if err := tx.DropDeletedOutputs(name); err != nil {
			return x, err
		}
		return x, tx.ChangeParamSetRules(name, x.rules, "")
	}
	return x, tx.ChangeParamSetRules(name, x.rules, paramSet{}.key()) // The set of the defaults can only gain runs.
}

// Find gives nothing for the first run of a set. Where nothing would reset a watermark, it gives a model.ErrConflict.
func Find(tx *store.Tx, c *catalog.Catalog, v *vault.Vault, run model.Run) (model.Values, error) {
	x, err := open(tx, c, v, run.DAG)
	if err != nil {
		return nil, err
	}
	set, err := x.setOf(run)
	if err != nil {
		return nil, err
	}
	upTo := run.ScheduledAt
	if run.Cause == model.ByBackfill || run.Cause == model.ByUpstream || run.Backfill != "" { // A rerun that started from its slot's own watermark would find nothing to do.
		upTo = model.At(upTo.Add(-time.Millisecond))
	}
	last, err := x.last(set, upTo, run.ID)
	if err != nil {
		return nil, err
	}
	deleted, anyDeleted, err := x.tx.DeletedOutputs(run.DAG, set.key())
	switch {
	case err != nil:
		return nil, err
	case anyDeleted && !deleted.LastSlot.After(upTo.Time) && deleted.LastSlot.After(last.ScheduledAt.Time):
		return v.OpenValues(deleted.Outputs, deleted.SealedOutputs)
	case last.ID != "":
		return v.OpenValues(last.Outputs, last.SealedOutputs)
	case anyDeleted && !deleted.FirstSlot.After(upTo.Time):
		return nil, model.Refuse(model.ErrConflict, "retention has deleted the run before this slot, so run.last_outputs is unknown; "+
			"backfill from the first slot, %s, or start afresh with a new value of a parameter that has `separates: true`", model.Stamp(deleted.FirstSlot.Time))
	}
	return nil, x.checkFirst(set, upTo, run.ID)
}

// last gives the zero run if there is none, and every run up to that time is then in its set.
func (x index) last(set paramSet, upTo model.Time, except string) (model.Run, error) {
	for {
		added, err := x.add(upTo)
		if err != nil {
			return model.Run{}, err
		}
		found, err := x.tx.LastOfParamSet(x.live.Name, set.key(), upTo, except, 1)
		if err != nil {
			return model.Run{}, err
		}
		allAdded := len(added) < page
		if len(found) > 0 && (allAdded || !older(found[0], added[page-1])) {
			return found[0], nil
		} else if allAdded {
			return model.Run{}, nil
		}
	}
}

func older(a, b model.Run) bool {
	return cmp.Or(a.ScheduledAt.Compare(b.ScheduledAt.Time), cmp.Compare(a.Seq, b.Seq)) < 0
}

// checkFirst refuses to begin a set if it may be that another was meant.
func (x index) checkFirst(set paramSet, upTo model.Time, except string) error {
	other, found, err := x.tx.AnyOfParamSets(x.live.Name, set.prefix(), upTo, except)
	if !found || err != nil {
		return err
	}
	otherSet, err := x.setOf(other)
	if err != nil {
		return err
	}
	var remedies string
	for _, name := range set.differences(otherSet) {
		if remedies != "" {
			remedies += " and "
		}
		remedies += fmt.Sprintf("%q", name)
		if _, declared := x.live.Params[name]; !declared {
			remedies += " (declare it again, with a default)"
		}
	}
	return model.Refuse(model.ErrConflict, "run.last_outputs would start from nothing: no run with these parameters has succeeded, but run %s has, with others. "+
		"Give the parameter %s %s, then retry the run", other.ID, remedies, dag.SeparatesChoices)
}

// AddAll puts in their sets, a few at a time, the runs that an upgrade has left in none.
// Otherwise the first run of a new set would have to, and would hold up all other writes meanwhile.
func AddAll(ctx context.Context, s *store.Store, c *catalog.Catalog, v *vault.Vault) error {
	r := s.Read(ctx)
	definitions, err := r.Definitions()
	for _, definition := range definitions {
		if err != nil || definition.Kind != string(dag.KindDAG) {
			continue
		}
		var runs []model.Run
		runs, err = r.LastOfParamSet(definition.Name, "", model.At(r.Now), "", 1)
		for more := len(runs) > 0; more && err == nil; {
			more, err = store.Get(ctx, s, func(tx *store.Tx) (bool, error) { return AddSome(tx, c, v, definition.Name) })
		}
	}
	return err
}

// AddSome puts some of a DAG's runs in their sets, and reports whether there may be more that have none.
// It leaves alone a DAG that does not read its last outputs, which may have as many sets as runs.
func AddSome(tx *store.Tx, c *catalog.Catalog, v *vault.Vault, name string) (more bool, err error) {
	x, err := open(tx, c, v, name)
	if err != nil || !x.live.ReadsLastOutputs() {
		return false, err
	}
	added, err := x.add(model.At(tx.Now))
	return len(added) == page, err
}

func (x index) add(upTo model.Time) ([]model.Run, error) {
	runs, err := x.tx.LastOfParamSet(x.live.Name, "", upTo, "", page)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		set, err := x.setOf(run)
		if err == nil {
			err = x.tx.SetParamSet(run.ID, set.key())
		}
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (x index) setOf(run model.Run) (paramSet, error) {
	own, err := x.catalog.Version(x.tx.Reader, run.VersionID)
	if err != nil {
		return paramSet{}, err
	}
	params, err := x.vault.Params(run)
	if err != nil {
		return paramSet{}, err
	}
	// Sets go by the true values, and their keys are stored: no guess at a sealed one may be tried against those.
	set := setOf(params.Plain().Params(), own.DAG, x.rules)
	for _, values := range []map[string]string{set.separating, set.unsaid} {
		for name, value := range values {
			values[name] = x.vault.Digest(value)
		}
	}
	return set, nil
}

// NoteDeletion keeps the outputs of the newest deleted run of each set, for the run after it may yet be retried.
func NoteDeletion(tx *store.Tx, run model.Run) error {
	if run.ParamSet == "" {
		return nil
	}
	deleted, found, err := tx.DeletedOutputs(run.DAG, run.ParamSet)
	if err != nil {
		return err
	}
	if !found || run.ScheduledAt.Before(deleted.FirstSlot.Time) {
		deleted.DAG, deleted.ParamSet, deleted.FirstSlot = run.DAG, run.ParamSet, run.ScheduledAt
	}
	if !run.ScheduledAt.Before(deleted.LastSlot.Time) {
		deleted.LastSlot, deleted.Outputs, deleted.SealedOutputs = run.ScheduledAt, run.Outputs, run.SealedOutputs
	}
	return tx.SaveDeletedOutputs(deleted)
}
