package dag_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
)

const salesProject = `kind: project
name: sales
vars:
  schema: dev
  group: local
  schedule:
  alerts: []
  tables: [orders, refunds]
  tries: 1
  zip: 010
  live: false
  db: sqlite:/tmp/dev.db
environments:
  dev:
  prod:
    vars: {schema: mart, group: etl, schedule: {cron: "0 2 * * *", timezone: Europe/Paris}, alerts: [pager], tries: 3, live: true, db: "${{ secrets.DWH }}"}
`

func sales(t *testing.T, environment string) *dag.Project {
	t.Helper()
	file, err := dag.ParseProject("rota.yaml", []byte(salesProject))
	require.NoError(t, err)
	project, err := file.In(environment)
	require.NoError(t, err)
	return project
}

func TestAVarStandsUnderAnyKey(t *testing.T) {
	const source = `
schedule: ${{ vars.schedule }}
alerts: ${{ vars.alerts }}
defaults: {group: "${{ vars.group }}", pool: "${{ vars.schema + '-db' }}", retry: "${{ vars.tries }}"}
steps:
  load:
    if: vars.live && run.attempt > 0
    for_each: ${{ vars.tables }}
    uses: loader
    with: {db: "${{ vars.db }}", table: "${{ vars.schema }}.${{ item }}", zip: "${{ vars.zip }}", n: "${{ vars.tries * run.attempt }}"}
`
	for environment, want := range map[string]struct {
		group, pool, with string
		triggers, tries   int
		secrets           []string
	}{
		"dev":  {"local", "dev-db", `{"db":"sqlite:/tmp/dev.db","table":"dev.orders","zip":"010","n":2}`, 0, 1, nil},
		"prod": {"etl", "mart-db", `{"db":"postgres://dwh","table":"mart.orders","zip":"010","n":6}`, 1, 3, []string{"DWH"}},
	} {
		def, err := dag.ParseIn(sales(t, environment), "orders.yaml", []byte(source))
		require.NoError(t, err)
		step := def.DAG.Step("load")
		require.Equal(t, []any{want.group, want.pool, want.tries, want.secrets}, []any{step.Group, step.Pool, step.Retry.Attempts, step.Reads().Secrets})
		require.Len(t, def.DAG.Schedule, want.triggers)
		require.Len(t, def.DAG.Alerts, want.triggers)
		scope := dag.Scope{Spec: def.DAG, Item: json.RawMessage(`"orders"`), Run: dag.RunFacts{Attempt: 2}, Secrets: map[string]string{"DWH": "postgres://dwh"}, Success: true}
		with, err := step.With.Value(scope)
		require.NoError(t, err)
		require.JSONEq(t, want.with, string(with))
		holds, err := step.If.Holds(scope)
		require.NoError(t, err)
		require.Equal(t, environment == "prod", holds)
	}
}

func TestAMisusedVarIsOneFault(t *testing.T) {
	for source, want := range map[string]string{
		`steps: {a: {run: x, group: "${{ vars.grop }}"}}`:                        `1:29: the project sales (prod) has no var "grop"; did you mean "group"?`,
		`steps: {a: {run: x, if: vars.lvie}}`:                                    `has no var "lvie"`,
		`steps: {a: {run: "echo ${{ vars.schema }}"}}`:                           "not allowed in run",
		`steps: {a: {uses: sql, with: {query: "SELECT ${{ vars.schema }}"}}}`:    "not allowed in SQL",
		`steps: {a: {run: x, env: {A: "${{ upper(vars.db) }}"}}}`:                "holds a secret",
		`steps: {a: {run: x, env: {A: "${{ vars.db + run.id }}"}}}`:              "holds a secret",
		`steps: {a: {run: x, dir: "${{ vars.db }}"}}`:                            "a secret may stand only in env and with",
		`steps: {a: {run: x, env: {A: "${{ vars[run.id] }}"}}}`:                  "followed by a name",
		`{max_running: "${{ vars.schema }}", steps: {a: {run: x}}}`:              `must be a whole number`,
		`{name: "${{ vars.schema }}", steps: {a: {run: x}}}`:                     "cannot hold an expression",
		`{kind: pool, slots: "${{ vars.tables.x }}"}`:                            "vars.tables.x",
		`{kind: project, name: other}`:                                           "named rota.yaml",
		`steps: {a: {run: x, group: "${{ vars.group + string(run.attempt) }}"}}`: "cannot hold an expression",
	} {
		_, err := dag.ParseIn(sales(t, "prod"), "a.yaml", []byte(source))
		require.ErrorContains(t, err, want, source)
		require.Len(t, err, 1, source)
	}
	_, err := dag.Parse("a.yaml", []byte(`steps: {a: {run: x, env: {A: "${{ vars.schema }}"}}}`))
	require.ErrorContains(t, err, "only a project has vars")
}

func TestVarsCannotMakeAFileVast(t *testing.T) {
	project := &dag.Project{Name: "p", Vars: dag.Vars{"big": json.RawMessage(`"` + strings.Repeat("x", 200_000) + `"`)}}
	_, err := dag.ParseIn(project, "a.yaml", []byte("steps: {a: {run: x}}\ndescription: "+strings.Repeat("${{ vars.big }}", 5000)))
	require.ErrorContains(t, err, "vars expand the file")
}

func TestTheFaultsOfAProjectsFile(t *testing.T) {
	for source, want := range map[string]string{
		"name: a\nvars: {}": "needs the line kind: project",
		"kind: project":     "needs a name",
		"{kind: project, name: a, definitions: ../dags}":       "within the project",
		"{kind: project, name: a, enviroments: {}}":            `did you mean "environments"?`,
		"{kind: project, name: a, vars: {a.b: 1}}":             "cannot name a var",
		`{kind: project, name: a, vars: {a: "${{ run.id }}"}}`: "only a secret can be read here",
		"{kind: project, name: a, environments: {p: {a: 1}}}":  `unknown key "a"`,
	} {
		_, err := dag.ParseProject("rota.yaml", []byte(source))
		require.ErrorContains(t, err, want, source)
		require.True(t, dag.LooksLikeProject([]byte(source)), source)
	}
	require.False(t, dag.LooksLikeProject([]byte("steps: {a: {run: x}}")))

	file, err := dag.ParseProject("rota.yaml", []byte("{kind: project, name: a, vars: {schema: dev}, environments: {prod: {vars: {shema: mart, pool: db}}}}"))
	require.NoError(t, err)
	_, err = file.In("prd")
	require.ErrorContains(t, err, `has no environment "prd"; did you mean "prod"?`)
	prod, err := file.In("prod")
	require.NoError(t, err)
	def, err := dag.ParseIn(prod, "a.yaml", []byte(`steps: {a: {run: x, pool: "${{ vars.pool }}"}}`))
	require.NoError(t, err)
	faults := file.CheckOverrides("prod", []*dag.Definition{def})
	require.Len(t, faults, 1)
	require.Contains(t, faults[0].Message, `did you mean "schema"?`)
}

func TestOtherToolsYAMLIsToldFromDefinitions(t *testing.T) {
	for source, want := range map[string]bool{
		"steps: {a: {run: x}}":                        true,
		"steps: {a: {rnu: x}}":                        true,
		"steps:\n  a: {run: [}":                       true,
		"steps:\n- {name: a, run: x}":                 true,
		"step: {a: {run: x}}":                         true,
		"schedule: '@daily'":                          true,
		"kind: calender":                              true,
		"\ufeffkind: pool\r\n":                        true,
		"":                                            false,
		"- hosts: all":                                false,
		"services: {db: {image: postgres}}":           false,
		"apiVersion: v1\nkind: Pod":                   false,
		"kind: pipeline\nsteps: [{name: a}]":          false,
		"steps: [{name: docker, args: [build]}]":      false,
		"steps: [{command: make}, {wait: ~}]":         false,
		"steps: {build: {image: go, commands: [go]}}": false,
		"name: shop\nversion: 1\nmodels: {}":          false,
		"name: shop\ndescription: a chart":            false,
		"data:\n  {{- toYaml .Values | nindent 2 }}":  false,
	} {
		require.Equal(t, want, dag.LooksLikeDefinition([]byte(source)), source)
	}
}

func FuzzParseProject(f *testing.F) {
	f.Add(salesProject, `{schedule: "${{ vars.schedule }}", steps: {a: {run: x, env: {A: "a${{ vars.tables }}"}}}}`)
	f.Fuzz(func(t *testing.T, project, source string) {
		dag.LooksLikeProject([]byte(project))
		dag.LooksLikeDefinition([]byte(source))
		file, err := dag.ParseProject("rota.yaml", []byte(project))
		if err != nil {
			return
		}
		if in, err := file.In(""); err == nil {
			def, err := dag.ParseIn(in, "a.yaml", []byte(source))
			require.NotEqual(t, def == nil, err == nil)
		}
	})
}
