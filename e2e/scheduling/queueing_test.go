package scheduling_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
	"github.com/rota/rota/scheduler"
)

// sendOrders sends events with the keys from 0 up, several at once.
func sendOrders(s *rotatest.Server, n int) {
	api, err := client.New(s.URL, s.AdminToken())
	require.NoError(s.T, err)
	var senders errgroup.Group
	senders.SetLimit(32)
	for key := range n {
		senders.Go(func() error {
			return api.Do(s.T.Context(), http.MethodPost, fmt.Sprint("/events/order?key=", key), map[string]int{"n": key}, new(protocol.Published))
		})
	}
	require.NoError(s.T, senders.Wait())
}

func TestABurstOfEventsAndTheirChildrenAllRun(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("ship", "steps: {a: {run: '"+rotatest.UntilFile("ship")+"; echo x >> shipped'}}")
	s.Apply("take", "events: [order]\nchildren: ship\nsteps: {a: {run: '"+rotatest.UntilFile("take")+"; echo x >> taken'}}")
	sendOrders(s, 151)
	s.Write("take", "")
	s.AwaitLines("taken", 151)
	s.Write("ship", "")
	s.AwaitLines("shipped", 151)
}

func TestAFullQueueAnswers429AndLeavesTheKeyFree(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("take", "events: [order]\nsteps: {a: {approve: Take it?}}")
	s.Apply("parent", "children: take\nsteps: {a: {run: 'true'}}")
	newest := func() model.Run { return rotatest.JSON[[]model.Run](s.User, "runs", "take", "--limit", "1")[0] }
	sendOrders(s, 1+scheduler.MaxRequested)

	status, text := s.API(http.MethodPost, "/events/order?key=late", "")
	require.Equal(t, http.StatusTooManyRequests, status, text)
	require.Contains(t, s.Fails("event", "order", "--key", "late"), "take has 10000 runs waiting")
	require.Contains(t, s.Fails("trigger", "take"), "ask again")
	require.True(t, rotatest.JSON[protocol.Published](s.User, "event", "order", "--key", "7").Repeated)

	s.Rota("cancel", newest().ID)
	late := rotatest.JSON[protocol.Published](s.User, "event", "order", "--key", "late")
	require.False(t, late.Repeated)
	require.Equal(t, model.Queued, late.Runs[0].State)

	parent := s.Rota("trigger", "parent", "--wait")
	child := newest()
	require.Equal(t, []any{parent, model.Queued}, []any{child.Parent, child.State})
}
