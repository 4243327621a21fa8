package ledger

import (
	"cmp"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// Hold lets the attempts under way finish, and starts no other until Release, in the runs that it has called too.
func (l *Ledger) Hold(tx *store.Tx, runID, by string) error {
	return l.setHold(tx, runID, by, "held by "+by)
}

// Release lets a held run carry on.
func (l *Ledger) Release(tx *store.Tx, runID, by string) error {
	return l.setHold(tx, runID, "", "released by "+by)
}

func (l *Ledger) setHold(tx *store.Tx, runID, holder, news string) error {
	b, err := l.open(tx, runID)
	switch {
	case err != nil:
		return err
	case b.run.State.Ended():
		return model.Refuse(model.ErrConflict, "run %s has ended: it %s", runID, b.run.State.Verb())
	case (holder == "") == (b.run.HeldBy == ""):
		return nil
	}
	b.run.HeldBy = holder
	entry := model.Entry{RunID: runID, Part: model.Whole, State: b.run.State, Reason: news}
	if err := cmp.Or(tx.SaveRun(b.run), tx.AddEntry(entry)); err != nil {
		return err
	}
	open, err := tx.OpenAttempts(runID)
	for _, a := range open {
		if (a.Phase == model.Ready || a.Phase == model.Placed) && holder != "" && err == nil {
			err = b.withdraw(tx, &a, model.Time{})
		}
		if called := a.Called(); called != "" && err == nil {
			if err = l.setHold(tx, called, holder, news); model.Refused(err) { // It has just ended.
				err = nil
			}
		}
		if a.Phase == model.Pending && err == nil {
			err = tx.WakeAttempt(a)
		}
	}
	return err
}
