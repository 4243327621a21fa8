package projects_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestAWatchedProjectChangesWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u = u.With("ROTA_DATA=" + u.Path("sales/data"))
	writeSales(u)
	u.Write("sales/dags/old.yaml", "steps: {a: {run: x}}")
	require.Contains(t, u.Fails("serve", "sales", "--env", "prd"), `no environment "prd"`)
	s := u.Serve("sales/dags", "--env", "prod")
	require.Equal(t, "one live", said(u, u.Rota("trigger", "say")))
	require.NotContains(t, u.Rota("versions", "say", "--files"), "data/")
	require.Contains(t, u.Fails("apply", "sales", "--env", "prod"), "comes from the watched folder")
	awaitProblem := func(text string) {
		t.Helper()
		rotatest.Eventually(t, "the server says: "+text, func() bool {
			result := u.Try("dags")
			return strings.Contains(result.Stdout+result.Stderr, text)
		})
	}

	require.NoError(t, os.Remove(u.Path("sales/dags/old.yaml")))
	rotatest.Eventually(t, "the DAG is gone", func() bool { return slices.Equal(names(u, "dags"), []string{"say"}) })
	u.Write("sales/dags/new.yaml", "steps: {a: {run: x, pool: none}}")
	u.Replace("sales/scripts/say.sh", "one", "two")
	awaitProblem("there is no pool")
	require.Equal(t, "one live", said(u, u.Rota("trigger", "say")))
	require.Equal(t, []string{"say"}, names(u, "dags"))

	u.Write("sales/dags/new.yaml", "steps: {a: {run: x}}")
	rotatest.Eventually(t, "the DAG is there", func() bool { return slices.Contains(names(u, "dags"), "new") })
	require.Equal(t, "two live", said(u, u.Rota("trigger", "say")))

	u.Write("sales/dags/new.yaml", "")
	awaitProblem("no longer read as a definition")
	require.Equal(t, []string{"new", "say"}, names(u, "dags"))
	u.Write("sales/dags/new.yaml", "steps: {a: {run: x}}")
	require.NoError(t, os.Remove(u.Path("sales/rota.yaml")))
	awaitProblem("whose rota.yaml is gone")
	require.Equal(t, "two live", said(u, u.Rota("trigger", "say")))

	s.Stop()
	u.Write("sales/rota.yaml", salesFile)
	require.Contains(t, u.Fails("serve", "sales", "--listen", rotatest.FreeAddress(t)), "with the environment prod")
	u.Serve("sales", "--switch-env")
	require.Equal(t, "two dev", said(u, u.Rota("trigger", "say")))
}
