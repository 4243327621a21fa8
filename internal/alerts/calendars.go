package alerts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/alerts/outbox"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// calendarNotice says how near a calendar is to the end of its holidays. Each notice is given once; before the first it is empty.
func calendarNotice(until string, now time.Time) string {
	const day = 24 * time.Hour
	switch left := dag.Moment(until).EndIn(time.UTC).Sub(now); {
	case until == "" || left > 30*day:
		return ""
	case left > 7*day:
		return "its holidays are known only until " + until + ", which is within 30 days"
	case left > 0:
		return "its holidays are known only until " + until + ", which is within a week"
	}
	return "its holidays were known only until " + until + ", so slots may now fire on holidays"
}

func (a Alerter) checkCalendars(ctx context.Context) error {
	r := a.Store.Read(ctx)
	ids, err := r.CalendarsInUse()
	for _, id := range ids {
		version, failure := a.Catalog.Version(r, id)
		if failure == nil {
			failure = a.checkCalendar(ctx, version.Name, calendarNotice(version.HolidaysUntil, r.Now))
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (a Alerter) checkCalendar(ctx context.Context, name, notice string) error {
	if notice == "" {
		return nil
	}
	r := a.Store.Read(ctx)
	users, err := r.CalendarUsers(name)
	if err != nil {
		return err
	}
	audience := map[string][]string{}
	for _, id := range users {
		user, err := a.Catalog.Version(r, id)
		if err != nil {
			return err
		}
		for _, channel := range append(outbox.Listeners(user.DAG, dag.AlertCalendar), serverLog) {
			audience[channel] = append(audience[channel], user.Name)
		}
	}
	told, err := r.ToldOfCalendar(name, notice)
	for _, channel := range told {
		delete(audience, channel)
	}
	if err != nil || len(audience) == 0 {
		return err
	}
	return a.Store.Update(ctx, func(tx *store.Tx) error {
		for channel, dags := range audience {
			if err := a.tellOfCalendar(tx, name, notice, channel, dags); err != nil {
				return err
			}
		}
		return nil
	})
}

// serverLog stands among the channels, so that it too is told once.
const serverLog = ""

func (a Alerter) tellOfCalendar(tx *store.Tx, name, notice, channel string, dags []string) error {
	if first, err := tx.ClaimCalendarNotice(name, channel, notice); !first || err != nil {
		return err
	}
	reason := fmt.Sprintf("%s; add the later ones, and move holidays_until. It is used by %s", notice, someOf(dags))
	if channel == serverLog {
		tx.AfterCommit(func() { a.Log.Warn("a calendar needs more holidays", "calendar", name, "reason", reason) })
		return nil
	}
	return outbox.Outbox{Tx: tx}.Raise(model.Alert{Event: string(dag.AlertCalendar), Topic: name, Reason: reason}, []string{channel})
}
