package runs

import (
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// Hold lets the attempts under way finish, and starts no other until Release, in the runs that it has called too.
func (s *Service) Hold(tx *store.Tx, runID, by string) error {
	return s.setHold(tx, runID, by, "held by "+by)
}

// Release lets a held run carry on.
func (s *Service) Release(tx *store.Tx, runID, by string) error {
	return s.setHold(tx, runID, "", "released by "+by)
}

func (s *Service) setHold(tx *store.Tx, runID, holder, news string) error {
	rt, err := s.open(tx, runID)
	switch {
	case err != nil:
		return err
	case rt.run.State.Ended():
		return model.Refuse(model.ErrConflict, "run %s has ended: it %s", runID, rt.run.State.Verb())
	case (holder == "") == (rt.run.HeldBy == ""):
		return nil
	}
	rt.run.HeldBy = holder
	entry := model.Entry{RunID: runID, Part: model.Whole, State: rt.run.State, Reason: news}
	if err := tx.SaveRun(rt.run); err != nil {
		return err
	}
	if err := tx.AddEntry(entry); err != nil {
		return err
	}
	open, err := tx.OpenAttempts(runID)
	for _, a := range open {
		if (a.Phase == model.Ready || a.Phase == model.Placed) && holder != "" && err == nil {
			err = rt.withdraw(&a, model.Time{})
		}
		if called := a.Called(); called != "" && err == nil {
			if err = s.setHold(tx, called, holder, news); model.Refused(err) { // It has just ended.
				err = nil
			}
		}
		if a.Phase == model.Pending && err == nil {
			err = tx.WakeAttempt(a)
		}
	}
	return err
}
