package store

import (
	"fmt"

	"github.com/rota/rota/internal/model"
)

var (
	steps = newTable[model.Step]("steps", "run_id", "name")
	parts = newTable[model.Part]("parts", "run_id", "step", "part")
)

// Step finds a step, if the run has reached it.
func (r *Reader) Step(run, name string) (model.Step, bool, error) {
	return steps.get(r.lockRun(run), "", run, name)
}

const selectSteps = `SELECT * FROM steps WHERE run_id = ?`

// Steps gives, by name, the steps that a run has reached.
func (r *Reader) Steps(run string) (map[string]model.Step, error) {
	rows, err := steps.allOf(r.lockRun(run), selectSteps, run)
	byName := make(map[string]model.Step, len(rows))
	for _, step := range rows {
		byName[step.Name] = step
	}
	return byName, err
}

// WaitingSteps lists the steps, of all runs, that cannot be split into shards yet.
func (r *Reader) WaitingSteps() ([]model.Step, error) {
	return all[model.Step](r, `SELECT * FROM steps WHERE state = 'waiting'`)
}

// SaveStep adds or replaces a step.
func (tx *Tx) SaveStep(step model.Step) error { return steps.save(tx, step) }

// ForgetStep makes a step one that the run has not reached. Its parts, attempts and logs stay.
func (tx *Tx) ForgetStep(run, name string) error {
	return tx.exec(`DELETE FROM steps WHERE run_id = ? AND name = ?`, run, name)
}

// ForgetParts drops a step's parts, with their outputs, checkpoints and files.
func (tx *Tx) ForgetParts(run, step string) error {
	if err := tx.deleteRunFiles(`run_id = ? AND step = ?`, run, step); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM parts WHERE run_id = ? AND step = ?`, run, step)
}

// Part reads one part.
func (r *Reader) Part(run, step string, index int) (model.Part, error) {
	part, found, err := parts.get(r.lockRun(run), "", run, step, index)
	return part, mustExist(fmt.Sprintf("part %d of step %s", index, step), found, err)
}

// Parts lists a step's parts in order.
func (r *Reader) Parts(run, step string) ([]model.Part, error) {
	return all[model.Part](r.lockRun(run), `SELECT * FROM parts WHERE run_id = ? AND step = ? ORDER BY part`, run, step)
}

// PartsOfRun lists the first parts of each step of a run, in order.
func (r *Reader) PartsOfRun(run string, parts int) ([]model.Part, error) {
	return all[model.Part](r, `SELECT * FROM parts WHERE run_id = ? AND part < ? ORDER BY step, part`, run, parts)
}

// PartsFrom lists a step's parts from an index on: all, or those in one state.
func (r *Reader) PartsFrom(run, step string, state model.State, from, limit int) ([]model.Part, error) {
	where := conditions{`SELECT * FROM parts WHERE run_id = ? AND step = ? AND part >= ?`, []any{run, step, from}}
	where.add(state != "", "state = ?", state)
	return all[model.Part](r.lockRun(run), where.query+` ORDER BY part LIMIT ?`, append(where.args, limit)...)
}

// PartStates counts a step's parts in each state.
func (r *Reader) PartStates(run, step string) (map[model.State]int, error) {
	return tally[model.State](r, `SELECT state AS name, COUNT(*) AS total FROM parts WHERE run_id = ? AND step = ? GROUP BY state`, run, step)
}

// WaitingStep finds a step of a run that cannot be split into shards yet.
func (r *Reader) WaitingStep(run string) (model.Step, bool, error) {
	return first[model.Step](r, `SELECT * FROM steps WHERE state = 'waiting' AND run_id = ? LIMIT 1`, run)
}

// RunsBetweenSteps counts the running runs that have nothing open: each is about to move on, or to end.
func (r *Reader) RunsBetweenSteps() (int, error) {
	return count(r, `SELECT COUNT(*) FROM runs WHERE admitted AND started_at IS NOT NULL
		AND NOT EXISTS (SELECT 1 FROM attempts WHERE phase <> 'over' AND run_id = runs.id)
		AND NOT EXISTS (SELECT 1 FROM steps WHERE state = 'waiting' AND run_id = runs.id)`)
}

// SavePart adds or replaces a part.
func (tx *Tx) SavePart(part model.Part) error { return parts.save(tx, part) }
