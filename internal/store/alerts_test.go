package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

func TestAlertsAndGaugesReadNoHistory(t *testing.T) {
	s := setup(t)
	now := model.At(noon)
	for index, query := range map[string]func(*Tx){
		"alerts_series":         func(tx *Tx) { drop2(tx.LastAlertLike(model.Alert{})) },
		"alerts_pending":        func(tx *Tx) { drop(tx.ChannelsWithDueAlerts(0)) },
		"alerts_pending .chan":  func(tx *Tx) { drop(tx.DueAlerts("", 0, 1)) },
		"alerts_pending .*dag":  func(tx *Tx) { _ = tx.ReleaseAlerts("", "", now) },
		"alerts_pending$":       func(tx *Tx) { drop(tx.FailingAlertsByChannel()) },
		"deadlines_due":         func(tx *Tx) { drop(tx.PassedDeadlines(1)) },
		"runs_succeeded .*at=":  func(tx *Tx) { drop(tx.SlotSucceeded(model.Run{}, now)) },
		"runs_succeeded .*at>":  func(tx *Tx) { drop(tx.SlotsMadeUp(model.Run{}, now, now)) },
		"runs_slot":             func(tx *Tx) { drop2(tx.RunAfterGap(model.Run{})) },
		"runs_in_state .state=": func(tx *Tx) { drop(tx.OpenRunsByState()) },
		"attempts_ready$":       func(tx *Tx) { drop(tx.ReadyByGroup()) },
		"attempts_busy$":        func(tx *Tx) { drop(tx.BusyByGroup()) },
		"attempts_ready_in":     func(tx *Tx) { drop(tx.ReadyByPool()) },
		"attempts_busy_in":      func(tx *Tx) { drop(tx.BusyByPool()) },
		"cursors_due":           func(tx *Tx) { drop2(tx.EarliestSlot()) },
	} {
		t.Run(index, func(t *testing.T) {
			plan := &planner{DB: s.db, t: t}
			plan.explain(s, query)
			require.Regexp(t, index, plan.steps[0])
			for _, step := range plan.steps {
				require.NotRegexp(t, `^SCAN \w+$`, step)
			}
		})
	}
}
