package store

import (
	"time"

	"github.com/rota/rota/internal/model"
)

// Resume is the time at which a paused DAG is to be resumed.
type Resume struct {
	DAG string     `db:"dag"`
	At  model.Time `db:"resume_at"`
}

var resumes = newTable[Resume]("resumes", "dag")

// PlanResume sets or moves a DAG's resume.
func (tx *Tx) PlanResume(dag string, at time.Time) error {
	return resumes.save(tx, Resume{dag, model.At(at)})
}

// DropResume forgets a DAG's resume, if it has one.
func (tx *Tx) DropResume(dag string) error { return tx.exec(`DELETE FROM resumes WHERE dag = ?`, dag) }

// ResumeOf gives the time of a DAG's resume, or zero.
func (r *Reader) ResumeOf(dag string) (model.Time, error) {
	resume, _, err := first[Resume](r, `SELECT * FROM resumes WHERE dag = ?`, dag)
	return resume.At, err
}

// DueResumes lists those whose time has come. That of a vanished DAG waits for its return.
func (r *Reader) DueResumes() ([]Resume, error) {
	return all[Resume](r, `SELECT * FROM resumes WHERE resume_at <= ?
		AND NOT EXISTS (SELECT 1 FROM definitions WHERE kind = 'dag' AND name = resumes.dag AND deleted)`, model.At(r.Now))
}
