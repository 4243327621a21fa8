package core_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestEveryExampleIsValid(t *testing.T) {
	t.Parallel()
	rotatest.NewUser(t).Rota("validate", filepath.Join(rotatest.Root(), "examples"))
}

func TestTheWeatherPipelineTotalsItsSample(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.CopyExamples()
	require.Contains(t, u.Rota("run", "examples/dags/weather.yaml"), "totals = 2024 34.5,2025 12.2,2026 18.5")
	bad := u.Write("bad.csv", "date,precipitation\n2024-01-01,1\n2024-01-02,much\n")
	require.Contains(t, u.Fails("run", "examples/dags/weather.yaml", "-p", "csv="+bad), "line 3")
}

func TestTheWeatherPipelineGivesTheKnownTotalsByHandAndByCron(t *testing.T) {
	t.Parallel()
	const totals = "2012 1226.0,2013 828.0,2014 1232.8,2015 1139.2"
	seattle := filepath.Join(rotatest.Root(), "testdata", "seattle-weather.csv")
	u := rotatest.NewUser(t)
	u.CopyExamples()
	require.Contains(t, u.Rota("run", "examples/dags/weather.yaml", "-p", "csv="+seattle), "totals = "+totals)

	u.Replace("examples/dags/weather.yaml", `schedule: "* * * * *"`, `schedule: {cron: "*/2 * * * * *", count: 1, params: {csv: "`+seattle+`"}}`)
	s := u.Serve("examples")
	rotatest.Eventually(t, "cron fires", func() bool { return len(s.Runs("weather")) > 0 })
	run := s.Await(s.Runs("weather")[0].ID, model.Succeeded)
	require.Equal(t, totals, model.Text(run.Outputs["totals"]))
}

func TestTheWarehouseLoadsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.CopyExamples()
	s := u.Serve("examples")
	deliver := func(orders string) {
		before := s.Rota("versions", "warehouse", "--files")
		s.Write("examples/data/orders.csv", orders)
		rotatest.Eventually(t, "the file is in force", func() bool { return s.Rota("versions", "warehouse", "--files") != before })
	}
	require.Equal(t, "40354", model.Text(s.Show(s.Rota("trigger", "warehouse", "--wait")).Outputs["cents"]))

	deliver("id,day,customer,cents\n0,2026-12-01,007,999\n6,2026-12-31,120,46\n")
	run := s.Show(s.Rota("trigger", "warehouse", "--wait"))
	require.Equal(t, "40400", model.Text(run.Outputs["cents"]))
	require.Equal(t, "6", model.Text(run.Outputs["watermark"]))

	deliver("id,day,customer,cents\n7,2026-12-31,7,1\n")
	require.Contains(t, s.Fails("trigger", "warehouse", "--wait"), "unknown_customers")
}

func TestTheReconciliationAsksAtTheTerminal(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.CopyExamples()
	require.Contains(t, u.Fails("run", "examples/dags/reconciliation.yaml"), "nobody at the terminal")
	output := u.Typing("y checked\n").Rota("run", "examples/dags/reconciliation.yaml")
	require.Contains(t, output, "2 accounts differ, by 1250 cents")
	require.Regexp(t, `post +succeeded`, output)
}

func TestTheProjectInTheReadmeIsValid(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(rotatest.Root(), "README.md"))
	require.NoError(t, err)
	u := rotatest.NewUser(t)
	for _, file := range regexp.MustCompile("(?s)```yaml\n# (\\S+)\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		u.Write(file[1], file[2])
	}
	u.Write("sql/mart.sql", "SELECT count(*) FROM {{schema}}.orders")
	require.Equal(t, "2 files checked, no faults", u.Rota("validate", "."))
}
