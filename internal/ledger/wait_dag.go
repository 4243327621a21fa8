package ledger

import (
	"errors"
	"fmt"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/scheduler"
)

func waitingForDate(name, date string) string {
	return fmt.Sprintf("waiting for a successful run of %s for %s", name, date)
}

// runArrival asks whether another DAG is complete for this run. If not, the attempt waits for the slot that it lacks.
func (b *book) runArrival(name string, a *model.Attempt) (_ model.Values, arrived bool, err error) {
	period, err := b.period()
	if err != nil {
		return nil, false, err
	}
	c, err := b.Scheduler.Complete(b.tx.Reader, name, period, model.SlotOfTopic(a.Topic))
	switch {
	case err != nil:
		return nil, false, err
	case c.Lack != "":
		a.Topic = model.SlotTopic(name, c.Date, c.At)
		return nil, false, b.tx.SetWaiting(a, waitingForDate(name, b.run.Date)+"; "+c.Lack)
	case c.Run == "":
		return nil, true, nil
	}
	run, err := b.tx.Run(c.Run)
	if err != nil {
		return nil, false, err
	}
	outputs, err := b.outputsOf(run)
	return outputs, true, err
}

// period is the whole date unless the run's interval comes from a schedule. A child has its parent's, as a called run has.
func (b *book) period() (scheduler.Period, error) {
	root := b
	for root.run.Parent != "" {
		parent, err := b.open(b.tx, root.run.Parent)
		if errors.Is(err, model.ErrNotFound) {
			break
		} else if err != nil {
			return scheduler.Period{}, err
		}
		root = parent
	}
	period := scheduler.Period{Date: b.run.Date}
	if len(root.spec.Schedule) > 0 {
		period.From, period.To = b.run.IntervalStart.Time, b.run.IntervalEnd.Time
	}
	return period, nil
}
