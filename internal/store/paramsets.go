package store

import (
	"github.com/rota/rota/internal/model"
)

// withOutputs is the condition of the index runs_of_param_set.
const withOutputs = `state = 'succeeded' AND outputs <> 'null'`

// LastOfParamSet lists the successful runs with outputs in one set, or in none yet, from the newest slot up to t.
func (r *Reader) LastOfParamSet(dag, set string, t model.Time, except string, limit int) ([]model.Run, error) {
	return all[model.Run](r.lockDAG(dag), `SELECT * FROM runs WHERE `+withOutputs+` AND dag = ? AND param_set = ? AND scheduled_at <= ? AND id <> ?
		ORDER BY scheduled_at DESC, seq DESC LIMIT ?`, dag, set, t, except, limit)
}

// AnyOfParamSets finds a successful run with outputs, and a slot up to t, in a set that has a prefix. Sets are in hex.
func (r *Reader) AnyOfParamSets(dag, prefix string, t model.Time, except string) (model.Run, bool, error) {
	return first[model.Run](r.lockDAG(dag), `SELECT * FROM runs WHERE `+withOutputs+` AND dag = ? AND param_set >= ? AND param_set < ?
		AND scheduled_at + 0 <= ? AND id <> ? ORDER BY param_set LIMIT 1`, dag, prefix, prefix+"g", t, except)
}

// SetParamSet puts a run in a set.
func (tx *Tx) SetParamSet(run, set string) error {
	return tx.exec(`UPDATE runs SET param_set = ? WHERE id = ?`, set, run)
}

// ParamSetRules gives what a DAG's parameters said under `separates` when its runs were put in sets.
func (r *Reader) ParamSetRules(dag string) (model.Params, error) {
	rules, _, err := first[model.Params](r.lockDAG(dag), `SELECT separates FROM param_set_rules WHERE dag = ?`, dag)
	return rules, err
}

// ChangeParamSetRules stores new rules, and takes the DAG's runs out of their sets, but for one.
func (tx *Tx) ChangeParamSetRules(dag string, rules model.Params, except string) error {
	if err := tx.exec(`INSERT INTO param_set_rules (dag, separates) VALUES (?, ?) ON CONFLICT (dag) DO UPDATE SET separates = excluded.separates`, dag, rules); err != nil {
		return err
	}
	return tx.exec(`UPDATE runs SET param_set = '' WHERE `+withOutputs+` AND dag = ? AND param_set > '' AND param_set <> ?`, dag, except)
}

var deletedOutputs = newTable[model.DeletedOutputs]("deleted_outputs", "dag", "param_set")

// DeletedOutputs reads what is left of the successes of a set that retention has deleted.
func (r *Reader) DeletedOutputs(dag, set string) (model.DeletedOutputs, bool, error) {
	return first[model.DeletedOutputs](r.lockDAG(dag), `SELECT * FROM deleted_outputs WHERE dag = ? AND param_set = ?`, dag, set)
}

// SaveDeletedOutputs adds or replaces that.
func (tx *Tx) SaveDeletedOutputs(row model.DeletedOutputs) error { return deletedOutputs.save(tx, row) }

// DropDeletedOutputs drops it for all of a DAG's sets.
func (tx *Tx) DropDeletedOutputs(dag string) error {
	return tx.exec(`DELETE FROM deleted_outputs WHERE dag = ?`, dag)
}
