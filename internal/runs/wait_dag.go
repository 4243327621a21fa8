package runs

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
func (rt *runTx) runArrival(name string, a *model.Attempt) (_ model.Values, arrived bool, err error) {
	period, err := rt.period()
	if err != nil {
		return nil, false, err
	}
	c, err := rt.Scheduler.Complete(rt.tx.Reader, name, period, model.SlotOfTopic(a.Topic))
	switch {
	case err != nil:
		return nil, false, err
	case c.Lack != "":
		a.Topic = model.SlotTopic(name, c.Date, c.At)
		return nil, false, rt.tx.SetWaiting(a, waitingForDate(name, rt.run.Date)+"; "+c.Lack)
	case c.Run == "":
		return nil, true, nil
	}
	run, err := rt.tx.Unlocked().Run(c.Run)
	if err != nil {
		return nil, false, err
	}
	outputs, err := rt.outputsOf(run)
	return outputs, true, err
}

// period is the whole date unless the run's interval comes from a schedule. A child has its parent's, as a called run has.
func (rt *runTx) period() (scheduler.Period, error) {
	root := rt
	for root.run.Parent != "" {
		parent, err := rt.peek(root.run.Parent)
		if errors.Is(err, model.ErrNotFound) {
			break
		} else if err != nil {
			return scheduler.Period{}, err
		}
		root = parent
	}
	period := scheduler.Period{Date: rt.run.Date}
	if len(root.spec.Schedule) > 0 {
		period.From, period.To = rt.run.IntervalStart.Time, rt.run.IntervalEnd.Time
	}
	return period, nil
}
