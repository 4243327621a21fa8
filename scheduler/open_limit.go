package scheduler

import (
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// MaxOpen is how many runs a DAG with no max_running may have open before it refuses those of events and people.
// Such a DAG has no queue to fill, so nothing else would stop runs that send the event that starts them.
const MaxOpen = 50_000

type openCount struct {
	runs int
	at   time.Time
}

// refuseIfCrowded counts at most once in fullFor, and so lets through the runs that come meanwhile.
func (s *Scheduler) refuseIfCrowded(tx *store.Tx, spec *dag.Spec) (err error) {
	if spec.MaxRunning > 0 {
		return nil
	}
	kept, _ := s.openCounts.Load(spec.Name)
	open, _ := kept.(openCount)
	if tx.Now.Sub(open.at).Abs() >= fullFor {
		if open.runs, err = tx.CountAdmitted(spec.Name); err != nil {
			return err
		}
		s.openCounts.Store(spec.Name, openCount{open.runs, tx.Now})
	}
	if open.runs < s.maxOpen {
		return nil
	}
	return model.Refuse(model.ErrFull, "%s has %d runs open, the most unless it sets max_running; nothing was started or stored, so ask again when some have ended",
		spec.Name, s.maxOpen)
}
