package store

import "github.com/rota/rota/internal/model"

// FirstInLines finds the head of the first line, in order of name, from one name up to but not including another. See firstReady.
func (r *Reader) FirstInLines(from, before string) (model.Attempt, bool, error) {
	return r.firstReady(`line >= ? AND line < ? ORDER BY line, attempts.priority DESC, turn, attempts.id`, from, before)
}

// FirstOfRunInLine finds the next to go of the attempts that share one turn with this one. Plain steps go before shards and items.
func (r *Reader) FirstOfRunInLine(a model.Attempt) (model.Attempt, bool, error) {
	return r.firstReady(`turn_of = ? AND line = ? AND attempts.priority = ? ORDER BY turn, fanned, attempts.id`, a.TurnOf, a.Line, a.Priority)
}

// firstReady locks the attempt's run. It passes over the runs that other transactions have, since those
// are most likely giving the same attempts other places, and since to wait for one run while holding another would deadlock.
func (r *Reader) firstReady(conditionAndOrder string, args ...any) (model.Attempt, bool, error) {
	if attempts.hasNone(r, anyReady) {
		return model.Attempt{}, false, nil
	}
	conditionAndOrder = ` WHERE phase = 'ready' AND ` + conditionAndOrder + ` LIMIT 1`
	a, found, err := first[model.Attempt](r, `SELECT * FROM attempts`+conditionAndOrder, args...)
	if found && r.takesLocks() && !r.tx.holdsRun(a.RunID) {
		a, found, err = first[model.Attempt](r, `SELECT attempts.* FROM runs JOIN attempts ON run_id = runs.id`+conditionAndOrder+
			` FOR UPDATE OF runs, attempts SKIP LOCKED`, args...)
		r.tx.lockedRuns[a.RunID] = found
	}
	if found {
		attempts.remember(r, a)
	}
	return a, found, err
}

// lastBegun picks the attempt that began last of each part that a run still has. A retry forgets the parts that it runs afresh.
const lastBegun = ` FROM parts p CROSS JOIN attempts a WHERE p.run_id = ? AND a.id = (SELECT MAX(id) FROM attempts
	WHERE run_id = p.run_id AND step = p.step AND part = p.part AND started_at IS NOT NULL)`

// Whereabouts is a worker on which a step ran, and the Upstream that it had there.
type Whereabouts struct {
	Worker   string      `db:"worker"`
	Upstream model.Names `db:"upstream"`
}

// WhereStepRan lists the workers of a group on which the parts of a step last began, the latest first.
func (r *Reader) WhereStepRan(run, step, group string) ([]Whereabouts, error) {
	return all[Whereabouts](r, `SELECT a.worker, a.upstream`+lastBegun+` AND p.step = ? AND a.worker_group = ?
		GROUP BY a.worker, a.upstream ORDER BY MAX(a.id) DESC`, run, step, group)
}

// WorkBegan is when the oldest of the work began that still counts for a run.
func (r *Reader) WorkBegan(run string) (model.Time, error) {
	began, _, err := first[model.Time](r, `SELECT MIN(a.started_at)`+lastBegun, run)
	return began, err
}
