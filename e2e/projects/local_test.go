package projects_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

func TestCommandsWithNoServerFindTheProject(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("p/rota.yaml", "kind: project\nname: p\nvars: {cron: 0 1 * * *, pool: one}\nenvironments: {prod: {vars: {cron: 0 2 * * *}}}")
	u.Write("p/shared/days.yaml", "kind: calendar\nweekdays: wed")
	u.Write("p/shared/one.yaml", "kind: pool\nslots: 1")
	u.Write("p/compose.yaml", "services: {db: {image: postgres}}")
	u.Write("p/sql/make.sql", "CREATE TABLE {{table}} (n int);\nINSERT INTO {{table}} VALUES (:n);\nSELECT n FROM {{table}}")
	u.Write("p/dags/load.yaml", `
schedule: {cron: "${{ vars.cron }}", calendar: days}
steps:
  alone:
    for_each: [1, 2, 3]
    pool: ${{ vars.pool }}
    run: mkdir "$WORK/busy" && sleep 0.1 && rmdir "$WORK/busy"
  make:
    for_each: [order, 'a"; --']
    dir: sql
    uses: sql
    with: {db: "sqlite:`+u.Path("dwh.db")+`", file: sql/make.sql, identifiers: {table: "${{ item }}"}, args: {n: 21}}
outputs: {sum: "${{ sum(steps.make.outputs.value) }}"}`)
	require.Equal(t, "4 files checked, no faults", u.Rota("validate", "p/compose.yaml"))
	require.Contains(t, u.Rota("next", "p/dags/load.yaml", "--env", "prod", "--after", "2027-01-01", "-n", "1"), "2027-01-06T02:00:00Z")
	require.Contains(t, u.Rota("run", "p/dags/load.yaml"), "sum = 42")

	u.Replace("p/rota.yaml", "cron: 0 2 * * *", "pool: two")
	require.Contains(t, u.Fails("validate", "p"), `there is no pool "two" (with --env prod)`)
	u.Replace("p/sql/make.sql", "VALUES (:n)", "VALUES ('a)")
	require.Contains(t, u.Fails("validate", "p"), "with.file: sql/make.sql: line 2: a quote is not closed")

	u.Write("loose/a.yaml", `steps: {a: {uses: sql, with: {db: "sqlite:a.db", file: a.sql}}}`)
	require.Contains(t, u.Fails("validate", "loose"), "a.sql: no such file")
	u.Write("loose/a.sql", "SELECT 1")
	u.Rota("run", "loose/a.yaml")
	require.Contains(t, u.Fails("run", "loose/a.yaml", "--env", "prod"), "only a project has environments")
}

const stepwise = `
children: next
steps:
  arrive: {wait: {event: statement}}
  export:
    needs: arrive
    for_each: [a, b]
    env: {ITEM: "${{ item }}", BANK: "${{ steps.arrive.outputs.payload.bank }}"}
    run: echo export >> "$WORK/ran"; echo "$BANK-$ITEM" > part.csv; echo rows=2 >> "$ROTA_OUTPUT"
    produces: [part.csv]
  load:
    needs: export
    env: {ROWS: "${{ sum(steps.export.outputs.rows) }}"}
    run: echo "loaded $ROWS from" $(cat part-*.csv)
  tidy:
    needs: load
    run: rm part-00000.csv; mkdir empty
    produces: [part-*.csv, empty]
  never:
    needs: tidy
    if: "false"
    run: echo it found *
`

func TestOneStepRunsWithGivenOrEarlierOutputs(t *testing.T) {
	t.Parallel()
	u := rotatest.NewUser(t)
	u.Write("p/rota.yaml", "kind: project\nname: p")
	u.Write("p/a.yaml", stepwise)
	u.Write("p/next.yaml", `steps: {a: {run: echo child >> "$WORK/ran"}}`)
	require.Contains(t, u.Fails("run", "p/a.yaml", "--step", "lod"), `did you mean "load"?`)
	require.Contains(t, u.Fails("run", "p/a.yaml", "--step", "load"), "step load reads step export")
	require.Contains(t, u.Fails("run", "p/a.yaml", "--output", "load.rows=1"), "step load will run")

	require.Contains(t, u.Rota("run", "p/a.yaml", "--skip-waits", "--output", `arrive.payload:={"bank": "acme"}`), "loaded 4 from acme-a acme-b")
	require.Contains(t, u.Rota("run", "p/a.yaml", "--step", "load"), "loaded 4 from acme-a acme-b")
	require.Contains(t, u.Rota("run", "p/a.yaml", "--step", "load", "--output", `export=[{"rows": 9}]`), "loaded 9 from acme-a acme-b")
	require.Contains(t, u.Rota("run", "p/a.yaml", "--step", "never"), "it found empty part-00001.csv\n")
	require.Equal(t, []string{"export", "export", "child"}, u.Lines("ran"))

	s := u.Serve()
	require.Contains(t, s.Rota("apply", "p"), "ships 0 files")
	id := s.Rota("trigger", "a")
	s.AwaitStep(id, "arrive", model.Waiting)
	s.Rota("event", "statement", "--payload", `{"bank": "real"}`)
	s.Await(id, model.Succeeded)
	require.Contains(t, u.Rota("run", "p/a.yaml", "--step", "load", "--from-run", id), "loaded 4 from real-a real-b")
}
