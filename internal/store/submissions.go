package store

import (
	"fmt"
	"time"

	"github.com/rota/rota/internal/model"
)

var submissions = newTable[model.Submission]("dispatches", "log_id")

// AddSubmission inserts one, and fails if its logId has been used.
func (tx *Tx) AddSubmission(d model.Submission) error { return submissions.add(tx, d) }

// SaveSubmission stores the changes to one.
func (tx *Tx) SaveSubmission(d model.Submission) error { return submissions.save(tx, d) }

// OpenSubmission finds one that has not ended.
func (r *Reader) OpenSubmission(logID int64) (model.Submission, error) {
	return one[model.Submission](r, fmt.Sprint("open submission ", logID), `SELECT * FROM dispatches WHERE log_id = ? AND free_at IS NULL`+r.forUpdate(), logID)
}

// AnySubmission reports whether there is one, open or not.
func (r *Reader) AnySubmission() (bool, error) {
	_, found, err := first[int64](r, `SELECT log_id FROM dispatches LIMIT 1`)
	return found, err
}

// JobIDsInUse lists, in order, those of a range that an executor may still know.
func (r *Reader) JobIDsInUse(address string, from, to int32) ([]int32, error) {
	return all[int32](r.lock(namedLock, "executor "+address, exclusive), `SELECT DISTINCT job_id FROM dispatches WHERE job_id >= ? AND job_id < ? AND address = ?
		AND (free_at IS NULL OR free_at > ?) ORDER BY job_id`, from, to, address, model.At(r.Now))
}

// HoldSubmissions renews a server's hold on its open submissions, gives it those that nobody holds, and lists them all.
func (tx *Tx) HoldSubmissions(holder string, until time.Time) ([]model.Submission, error) {
	err := tx.exec(`UPDATE dispatches SET holder = ?, held_until = ? WHERE free_at IS NULL AND (holder = ? OR held_until <= ?)`,
		holder, model.At(until), holder, model.At(tx.Now))
	if err != nil {
		return nil, err
	}
	return all[model.Submission](tx.Reader, `SELECT * FROM dispatches WHERE free_at IS NULL AND holder = ?`, holder)
}

// ForgetSubmissions drops those that have ended and no longer keep a jobId.
func (tx *Tx) ForgetSubmissions() error {
	return tx.exec(`DELETE FROM dispatches WHERE free_at <= ?`, model.At(tx.Now))
}
