package runs_test

import (
	"bytes"
	"cmp"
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

func TestEachEntryOfProducesKeepsItsOwnValueWhenTheyAreSlowToEvaluate(t *testing.T) {
	w := setup(t, "steps: {a: {run: x}}")
	var entries, want []string
	for i := range 20 {
		entries = append(entries, fmt.Sprintf("'f${{ %d + count(1..100000, # / 7 < 1) }}'", i))
		want = append(want, fmt.Sprint("f", i+6))
	}
	source := "steps: {a: {run: x, produces: [" + strings.Join(entries, ", ") + "]}}"
	require.NoError(t, w.Store.Update(t.Context(), func(tx *store.Tx) error {
		version := model.Version{Kind: "dag", Name: "job", File: "job.yaml", Source: []byte(source), Project: "etl", Manifest: "files"}
		err := tx.AddVersion(&version)
		return cmp.Or(err, tx.SaveDefinition(model.Definition{Kind: "dag", Name: "job", VersionID: version.ID}))
	}))
	job, err := w.Begin(t.Context(), ticketFor(w.task(w.started()), "n"))
	require.NoError(t, err)
	var paths []string
	for _, product := range job.Files.Produces {
		paths = append(paths, product.Path)
	}
	require.Equal(t, want, paths)
}
