package scheduler

import (
	"flag"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest/netproxy"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
	"github.com/rota/rota/internal/store/testdb"
)

var backfillSlots = flag.Int("backfill-slots", 1000, "how many slots the large backfill has")

// servers share a PostgreSQL that is 2 ms away.
func servers(t *testing.T, n int) ([]*world, *netproxy.Proxy) {
	proxy, url, err := netproxy.StartFor(testdb.Postgres(t), 2*time.Millisecond)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	worlds := make([]*world, n)
	for i := range worlds {
		db, err := store.Open(t.Context(), store.Config{URL: url})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, db.Close()) })
		worlds[i] = &world{t: t, source: db.Now, Scheduler: New(db, catalog.New(), slog.New(slog.DiscardHandler))}
	}
	return worlds, proxy
}

func TestUpstreamsThatEndAtOnceOnDifferentServersStartTheirFollowerOnce(t *testing.T) {
	t.Parallel()
	all, _ := servers(t, 3)
	w, names := all[0], []string{"crm", "erp", "web"}
	for _, name := range names {
		w.defineAs(name, "")
	}
	w.define("after: [crm, erp, web]")
	for round := range 8 {
		var ending sync.WaitGroup
		var open []model.Run
		for _, name := range names {
			open = append(open, w.trigger(name, fmt.Sprint("2026-02-0", 1+round/2)))
		}
		for i, server := range all {
			ending.Go(func() {
				server.finish(open[i], model.Succeeded)
				server.recheck()
			})
		}
		ending.Wait()
		require.Len(t, w.runsOf("job"), round+1)
		require.Len(t, w.runAll(), 1)
	}
}

func TestALargeBackfillAndItsCancellationTakeNoRoundTripForEachSlot(t *testing.T) {
	t.Parallel()
	all, proxy := servers(t, 1)
	w, last := all[0], at("2026-01-01 00:00")
	w.defineAs("child", "")
	w.define(nightly + "children: [child]")
	w.defineAs("next", "after: [job]")
	request := protocol.BackfillRequest{From: last.AddDate(0, 0, 1-*backfillSlots).Format(time.DateOnly), To: last.Format(time.DateOnly)}
	for _, c := range []struct {
		name       string
		downstream bool
		runs       int
	}{{"job", false, *backfillSlots}, {"next", false, *backfillSlots}, {"job", true, 3 * *backfillSlots}} {
		count := func(what string, most int, do func()) {
			before, began := proxy.RoundTrips(), time.Now()
			do()
			trips := int(proxy.RoundTrips() - before)
			t.Logf("%s %d runs of %s: %d round trips in %s", what, c.runs, c.name, trips, time.Since(began))
			require.Less(t, trips, most, what)
		}
		var id string
		request.Downstream = c.downstream
		count("queue", 100+c.runs/50, func() { id = w.backfillOf(c.name, request) })
		count("check", 100+c.runs/4, w.recheck)
		count("cancel", 100+c.runs/50, func() { require.NoError(t, w.CancelBackfill(t.Context(), id, "cancelled by ann", nil)) })
		require.Equal(t, map[model.State]int{model.Cancelled: c.runs}, w.statesOf(id))
		count("forget", 100+c.runs/4, w.recheck)
	}
}
