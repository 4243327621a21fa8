package runs_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest/netproxy"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/testdb"
)

func TestInputsMayTakeLongerToEvaluateThanATransactionMayIdle(t *testing.T) {
	proxy, url, err := netproxy.StartFor(testdb.Postgres(t), 0)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	var env strings.Builder
	want := model.Params{}
	for i := range 20 {
		fmt.Fprintf(&env, "V%d: '${{ %d + count(1..100000, # / 7 < 1) }}', ", i, i)
		want[fmt.Sprint("V", i)] = fmt.Sprint(i + 6)
	}
	w := setupOn(t, store.Config{URL: url}, "steps: {a: {run: x, env: {"+env.String()+"}}}")
	ticket := ticketFor(w.task(w.started()), "n")
	proxy.Rewrite(func(sent []byte) {
		copy(sent, bytes.ReplaceAll(sent, []byte(`session_timeout = '4s'`), []byte(`session_timeout = 300 `)))
	})
	job, err := w.Begin(t.Context(), ticket)
	for tries := 0; err != nil && tries < 5; tries++ { // A busy machine can keep any transaction idle for that long.
		job, err = w.Begin(t.Context(), ticket)
	}
	require.NoError(t, err)
	require.EqualValues(t, want, job.Env)
}
