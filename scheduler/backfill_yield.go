package scheduler

import (
	"slices"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// Yield gives the place of a run that only waits to other runs, but for those of its own backfill.
func (s *Scheduler) Yield(tx *store.Tx, run *model.Run) error {
	run.Yielded = true
	if err := tx.SaveRun(*run); err != nil {
		return err
	}
	return s.admit(tx, run.DAG)
}

// Reclaim gives a run that has yielded a place again, if there is one. If not, its pending attempts are woken when there is.
func (s *Scheduler) Reclaim(tx *store.Tx, run *model.Run) error {
	tx.LockDAG(run.DAG)
	version, err := s.catalog.Newest(tx.Reader, dag.KindDAG, run.DAG)
	if err != nil {
		return err
	}
	admitted, err := tx.AdmittedRuns(run.DAG)
	if err != nil || room(version.DAG, admitted) == 0 {
		return err
	}
	run.Yielded = false
	return tx.SaveRun(*run)
}

// placesFor says how many runs a line may have admitted.
func placesFor(line model.Backfill, admitted []model.Run, free int) int {
	allowed := line.Parallel
	for _, run := range admitted {
		if run.Backfill == line.ID {
			allowed--
		}
		if run.Yielded && line.ID != "" && run.Backfill == line.ID {
			free--
		}
	}
	return max(0, min(free, allowed))
}

// wakeYielded has the runs that have yielded ask for a place again, if they have work to do. It returns the places that this leaves.
func wakeYielded(tx *store.Tx, admitted []model.Run, free int) (int, error) {
	left := free
	for _, run := range admitted {
		if !run.Yielded || free <= 0 {
			continue
		}
		open, err := tx.Unlocked().OpenAttempts(run.ID)
		open = slices.DeleteFunc(open, func(a model.Attempt) bool { return a.Phase != model.Pending })
		for i := 0; i < len(open) && err == nil; i++ {
			err = tx.WakeAttempt(open[i])
		}
		if err != nil {
			return 0, err
		}
		if len(open) > 0 && run.HeldBy == "" && !open[0].DueAt.After(tx.Now) {
			left--
		}
	}
	return left, nil
}
