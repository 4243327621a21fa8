package outbox

import (
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

const (
	// LongestHold is the longest that an alert waits for repeats.
	LongestHold = 15 * time.Minute
	// After this long with no repeat, the next is news again.
	calmAfter = time.Hour
	runsKept  = 20
)

// holds are the least gaps between the messages of a streak. The last one repeats.
var holds = []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute, LongestHold}

// Raise records an alert for each channel, or adds it to one like it that is still held.
func (o Outbox) Raise(alert model.Alert, channels []string) error {
	for _, alert.Channel = range channels {
		if err := o.raise(alert); err != nil {
			return err
		}
	}
	return nil
}

func (o Outbox) raise(alert model.Alert) error {
	previous, _, err := o.Tx.LastAlertLike(alert)
	if err != nil {
		return err
	}
	recovery, _, err := o.Tx.LastAlertLike(model.Alert{DAG: alert.DAG, Channel: alert.Channel, Event: string(dag.AlertRecovery)})
	if err != nil {
		return err
	}
	alert.ID = o.Tx.NewID()
	alert = follow(previous, recovery, alert, model.At(o.Tx.Clock())) // One that a sender has just taken is no longer held.
	switch err := o.Tx.SaveAlert(alert); {
	case err != nil:
		return err
	case alert.Event == string(dag.AlertRecovery): // What went wrong before a recovery must not be told after it.
		return o.Tx.ReleaseAlerts(alert.Channel, alert.DAG, alert.HeldUntil)
	case recovery.Delivery == model.DeliveryPending && recovery.HeldUntil.After(alert.HeldUntil.Time): // Nor a recovery after what went wrong since.
		return o.Tx.ReleaseAlerts(alert.Channel, alert.DAG, alert.HeldUntil)
	}
	return nil
}

// follow places an alert after the last one like it, and its DAG's last recovery. Either may be zero.
// The result has the ID of previous if it takes its place.
func follow(previous, recovery, next model.Alert, now model.Time) model.Alert {
	next.Delivery, next.Count, next.FirstAt, next.LastAt, next.HeldUntil = model.DeliveryPending, 1, now, now, now
	switch since := now.Sub(previous.HeldUntil.Time); {
	case since > calmAfter || since < -LongestHold: // The latter is the work of a clock that was ahead.
	case since < 0 && previous.Tries == 0:
		next.ID, next.Count, next.Runs = previous.ID, previous.Count+1, previous.Runs
		next.FirstAt, next.Streak, next.HeldUntil = previous.FirstAt, previous.Streak, previous.HeldUntil
	default:
		next.Streak = min(previous.Streak+1, len(holds)-1)
		allClear := recovery.ID != previous.ID && !recovery.HeldUntil.Before(previous.HeldUntil.Time) && recovery.HeldUntil.Before(now.Time)
		if hold := holds[previous.Streak]; since < hold && !allClear {
			next.HeldUntil = model.At(now.Add(hold - max(since, 0)))
		}
	}
	if next.RunID != "" {
		next.Runs = append(next.Runs[max(0, len(next.Runs)-runsKept+1):], next.RunID)
	}
	next.DueAt = next.HeldUntil
	return next
}
