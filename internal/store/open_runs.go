package store

import "github.com/rota/rota/internal/model"

// None of these locks what it reads, so their answers may be a moment old.

// AdmittedIDs names every run that has, or is about to have, a workflow.
func (r *Reader) AdmittedIDs() ([]string, error) {
	return all[string](r, `SELECT id FROM runs WHERE admitted`)
}

// BusyIDs names the runs that hold a place on a worker.
func (r *Reader) BusyIDs() ([]string, error) {
	return all[string](r, `SELECT DISTINCT run_id || ''`+busy) // "|| ''" keeps the planner off the indexes that hold every run.
}

// CountAdmitted counts the runs of a DAG that have been let through and have not ended.
func (r *Reader) CountAdmitted(dag string) (int, error) {
	return count(r, `SELECT COUNT(*) FROM runs WHERE admitted AND dag = ?`, dag)
}

// CountCalled counts the open runs that a run has called, directly or not.
func (r *Reader) CountCalled(root string) (int, error) {
	return count(r, `SELECT COUNT(*) FROM runs WHERE admitted AND call_root <> '' AND call_root = ?`, root)
}

const awaitingRoom = ` FROM attempts WHERE phase = 'pending' AND topic <> ''`

// NextRoomTopic finds the first model.RoomTopic after another that an attempt waits for.
func (r *Reader) NextRoomTopic(after string) (string, bool, error) {
	return first[string](r, `SELECT topic`+awaitingRoom+` AND topic > ? AND topic < ? ORDER BY topic LIMIT 1`, after, model.RoomGivenTopic(""))
}

// CountGivenRoom counts the calls below a run that have been woken, and are about to begin.
func (r *Reader) CountGivenRoom(root string) (int, error) {
	return count(r, `SELECT COUNT(*)`+awaitingRoom+` AND topic = ?`, model.RoomGivenTopic(root))
}

// AwaitingRoom lists the oldest attempts that wait for a model.RoomTopic.
func (r *Reader) AwaitingRoom(topic string, limit int) ([]model.Attempt, error) {
	return all[model.Attempt](r, `SELECT *`+awaitingRoom+` AND topic = ? ORDER BY id LIMIT ?`, topic, limit)
}

const openOfStep = ` FROM attempts WHERE phase <> 'over' AND run_id = ? AND step || '' = ?`

// StepAwaitingRoom is AwaitingRoom for one step.
func (r *Reader) StepAwaitingRoom(topic, run, step string, limit int) ([]model.Attempt, error) {
	return all[model.Attempt](r, `SELECT *`+openOfStep+` AND phase || '' = 'pending' AND topic = ? ORDER BY id LIMIT ?`, run, step, topic, limit)
}

// StepHasParked reports whether one of a step's attempts has begun to wait for its topic.
func (r *Reader) StepHasParked(run, step string) (bool, error) {
	_, found, err := first[int64](r, `SELECT id`+openOfStep+` AND phase || '' = 'parked' LIMIT 1`, run, step)
	return found, err
}
