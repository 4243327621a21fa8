package retention

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
)

// fakeHistories stands for a Temporal that keeps histories for a week.
type fakeHistories struct {
	deleted []model.RunRef
	failure error
}

func (*fakeHistories) HistoryRetention(context.Context) (time.Duration, error) { return 7 * day, nil }

func (f *fakeHistories) DeleteHistories(_ context.Context, runs []model.RunRef) error {
	if f.failure == nil {
		f.deleted = append(f.deleted, runs...)
	}
	return f.failure
}

func TestOnlyHistoriesThatWouldOutlastTheirRunsAreDeleted(t *testing.T) {
	w := setup(t)
	w.add(model.Run{DAG: "usual", State: model.Failed, Reason: "usual"}, 1)
	var brief []model.RunRef
	for i := range 2*runsAtOnce + 1 {
		brief = append(brief, model.RunRef{Run: w.add(model.Run{DAG: "brief", State: model.Failed}, i%10), Generation: 1})
	}
	w.add(model.Run{DAG: "brief", State: model.Succeeded, Reason: "spared"}, 1)
	require.ElementsMatch(t, []string{"usual", "spared"}, w.pass(2*day))
	require.Equal(t, []string{"spared"}, w.pass(30*day))
	require.Equal(t, brief, w.temporal.deleted)
}

func TestRunsWaitForTheirHistoriesUnlessTemporalRefuses(t *testing.T) {
	w := setup(t)
	id := w.add(model.Run{DAG: "brief", State: model.Failed}, 1)
	w.now, w.temporal.failure = w.now.Add(2*day), errors.New("no answer")
	_, err := w.Pass(t.Context(), 2*day)
	require.ErrorIs(t, err, w.temporal.failure)
	_, err = w.Store.Read(t.Context()).Run(id)
	require.NoError(t, err)

	w.temporal.failure = model.Refuse(model.ErrForbidden, "read-only")
	require.Empty(t, w.pass(time.Second))
}
