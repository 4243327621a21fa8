package store

import (
	"time"

	"github.com/rota/rota/internal/model"
)

var (
	workers   = newTable[model.Worker]("workers", "worker_group", "name")
	routeUses = newTable[model.RouteUse]("route_uses", "dag", "step", "worker")
)

// Workers lists all workers, by group and name.
func (r *Reader) Workers() ([]model.Worker, error) {
	return all[model.Worker](r, `SELECT * FROM workers ORDER BY worker_group, name`)
}

const selectWorkersOf = `SELECT * FROM workers WHERE worker_group = ? ORDER BY name`

// WorkersOf lists a group's workers by name.
func (r *Reader) WorkersOf(group string) ([]model.Worker, error) {
	return all[model.Worker](r, selectWorkersOf, group)
}

// WorkersAndLoads is WorkersOf and Loads in one round trip.
func (r *Reader) WorkersAndLoads(group string) (list []model.Worker, loads map[string]int, err error) {
	loads = map[string]int{}
	err = r.fetch(into(&list, selectWorkersOf, group), tallying(loads, selectLoads, group))
	return list, loads, err
}

// Worker finds a worker, and locks it.
func (r *Reader) Worker(group, name string) (model.Worker, bool, error) {
	return workers.get(r.lock(workerLock, group+" "+name, exclusive), r.forUpdate(), group, name)
}

// SaveWorker adds or replaces a worker.
func (tx *Tx) SaveWorker(worker model.Worker) error { return workers.save(tx, worker) }

// ForgetWorkers drops those last seen before t. A disabled one is kept, so that it comes back disabled,
// and so is one whose attempts have yet to be settled.
func (tx *Tx) ForgetWorkers(t time.Time) error {
	return tx.exec(`DELETE FROM workers WHERE seen_at < ? AND NOT disabled
		AND NOT EXISTS (SELECT 1`+busy+` AND worker_group = workers.worker_group AND worker = workers.name)`, model.At(t))
}

// RouteUses lists where a DAG's step has gone, the latest last.
func (r *Reader) RouteUses(dag, step string) ([]model.RouteUse, error) {
	return all[model.RouteUse](r, `SELECT * FROM route_uses WHERE dag = ? AND step = ? ORDER BY last_use`, dag, step)
}

// routeUsesKept is longer than a quarter, so that even a rare step takes its workers in turn.
const routeUsesKept = 100 * 24 * time.Hour

// SaveRouteUse adds or replaces one. Workers' names may never come back, so a new one makes the step forget those that are long gone.
func (tx *Tx) SaveRouteUse(use model.RouteUse) error {
	if err := routeUses.save(tx, use); err != nil || use.Uses > 1 {
		return err
	}
	return tx.exec(`DELETE FROM route_uses WHERE dag = ? AND step = ? AND last_use < ? AND worker NOT IN (SELECT name FROM workers)`,
		use.DAG, use.Step, use.Last-routeUsesKept.Microseconds())
}
