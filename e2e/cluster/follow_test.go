package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestStepsStayOnTheServerThatRanTheirNeeds(t *testing.T) {
	t.Parallel()
	c := rotatest.NewUser(t).StartCluster(2)
	c.Apply("orders", "steps: {export: {run: 'true'}, load: {needs: export, run: 'true'}}")
	exporters := map[string]bool{}
	rotatest.Eventually(t, "both servers have exported", func() bool {
		id := c.Rota("trigger", "orders", "--wait")
		c.Rota("retry", id, "--from", "load", "--wait")
		run := c.Show(id)
		exporter, loads := run.Step("export").Attempts[0].Worker, run.Step("load").Attempts
		require.Equal(t, []string{exporter, exporter}, []string{loads[0].Worker, loads[1].Worker})
		exporters[exporter] = true
		return len(exporters) == 2
	})
}
