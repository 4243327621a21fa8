package runs

import (
	"errors"
	"fmt"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/scheduler"
)

func waitingForDate(name, date string) string {
	return fmt.Sprintf("waiting for a successful run of %s for %s", name, date)
}

func (rt *runTx) beginDAGWait(wait *dag.Wait, a *model.Attempt, scope *runScope) (reason string, err error) {
	date := rt.run.Date
	if wait.Date != "" {
		date, err = rt.awaitedDate(wait, scope)
	}
	a.Topic = model.DateTopic(wait.DAG, date)
	return waitingForDate(wait.DAG, date), err
}

func (rt *runTx) awaitedDate(wait *dag.Wait, scope *runScope) (string, error) {
	value, err := scope.text("wait.date", wait.Date)
	if err != nil {
		return "", err
	}
	if value.Sealed() {
		return "", model.StepErrorf("wait.date cannot come from a value that holds a secret, since the date is shown")
	}
	date, err := dag.ParseDate(value.Text())
	switch {
	case err != nil:
		return "", model.StepErrorf("wait.date: %w", err)
	case wait.DAG == rt.run.DAG && date == rt.run.Date:
		return "", model.StepErrorf("a run cannot wait for its own DAG on its own date, %s", date)
	}
	return date, nil
}

// awaitedPeriod is the whole of a date that the step names.
func (rt *runTx) awaitedPeriod(step *dag.Step, a *model.Attempt) (p scheduler.Period, err error) {
	if step.Wait.Date == "" {
		return rt.period()
	}
	scope, _, err := rt.attemptScope(step.Reads(), a)
	if err == nil {
		p.Date, err = rt.awaitedDate(step.Wait, scope)
	}
	return p, err
}

// runArrival asks whether another DAG is complete for this run. If not, the attempt waits for the slot that it lacks.
func (rt *runTx) runArrival(step *dag.Step, a *model.Attempt) (_ model.Values, arrived bool, err error) {
	name := step.Wait.DAG
	period, err := rt.awaitedPeriod(step, a)
	if err != nil {
		return nil, false, err
	}
	c, err := rt.Scheduler.Complete(rt.tx.Reader, name, period, model.SlotOfTopic(a.Topic))
	switch {
	case err != nil:
		return nil, false, err
	case c.Lack != "":
		a.Topic = model.SlotTopic(name, c.Date, c.At)
		return nil, false, rt.tx.SetWaiting(a, waitingForDate(name, period.Date)+"; "+c.Lack)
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
