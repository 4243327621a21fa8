package dag_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
)

// requireFault wants exactly one fault from each source, at the place that » marks, if it has one.
func requireFault(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		source, message := c[0], c[1]
		t.Run(message, func(t *testing.T) {
			faults := faultsOf(t, strings.Replace(source, "»", "", 1))
			require.Len(t, faults, 1)
			require.Contains(t, faults[0].Message, message)
			if before, _, marked := strings.Cut(source, "»"); marked {
				lines := strings.Split(before, "\n")
				require.Equal(t, []int{len(lines), len([]rune(lines[len(lines)-1])) + 1}, []int{faults[0].Line, faults[0].Column})
			}
		})
	}
}

func step(keys string) string { return "steps:\n  a: {" + keys + "}" }

func TestBrokenYAMLNamesItsCause(t *testing.T) {
	requireFault(t, [][2]string{
		{"", "the file is empty"},
		{"# only a comment", "the file is empty"},
		{"»- a", "must be a mapping"},
		{"name: a" + oneStep + "\n»---\nname: b", "a second YAML document"},
		{"steps:\n  a:\n»\trun: x", "tabs"},
		{"name: a\nschedule: »*/5 * * * *" + oneStep, "put the cron expression in quotes"},
		{"schedule: »* * * * *" + oneStep, "put the cron expression in quotes"},
		{"schedule: »@daily" + oneStep, "must be in quotes"},
		{"steps:\n  a:\n    run: x\n    env: {A: »${{ run.id }}}\n    retry: 2", "an expression must be in quotes"},
		{"steps:\n  a:\n    uses: x\n    with:\n      day: »{{ ds }}", "an expression is written ${{"},
		{"steps:\n  a:\n    run: echo a»: b", `holds ": "`},
		{"steps:\n  a:\n    run: »[ -f x ] && y", "starts with a quote or a bracket"},
		{"steps:\n  a:\n    run: \"C:»\\dir\"", "use single quotes"},
		{"steps:\n  a:\n    run: »\"open\n" + strings.Repeat("  b: {run: x}\n", 500), "never closed"},
		{"steps:\n  a:\n    run: x\n   »needs: b\n" + strings.Repeat("  b: {run: x}\n", 500), "check its indentation"},
		{chain(300) + "  z:\n    run: x\n   »needs: b\n", "check its indentation"},
		{"steps:\n  a:\n    run: x\n    if: »!failure()", "leading !"},
		{"steps:\n  a:\n    run: »! grep -q x file", "leading !"},
		{"name: a\ndescription: caf»\xe9 au lait" + oneStep, "save it as UTF-8"},
		{"name: a\ndescription»：订单\nowner: b" + oneStep, "full-width colon"},
		{"name: a\n»owner: *nobody" + oneStep, "unknown anchor 'nobody'"},
		{step(`run: »"a\0b"`), "NUL"},
		{"steps:\n  a: {run: x}\n  »a: {run: y}", `the key "a" is repeated: it is first on line 2`},
		{step("run: x, <<: »3"), "<< merges mappings"},
	})
}

func TestKeysAndValuesAreChecked(t *testing.T) {
	requireFault(t, [][2]string{
		{step("run: x, »depends: b"), `unknown key "depends"; did you mean "needs"?`},
		{step("»command: x"), `did you mean "run"?`},
		{step("run: x, »timout: 1s"), `did you mean "timeout"?`},
		{"»cron: 0 2 * * *" + oneStep, `did you mean "schedule"?`},
		{"»env: {A: b}" + oneStep, "under defaults"},
		{step("run: x, retry: {»colour: red}"), "expected attempts, backoff, delay or max_delay"},
		{"»steps:\n  - name: a\n    run: x", "steps must be a mapping from each step's name"},
		{"steps:\n  a: »echo hi", `such as {run: "echo hi"}`},
		{"name: a", "at least one step"},
		{"kind: »pol", `did you mean "pool"?`},
		{"overlap: »skipp" + oneStep, `overlap must be queue, skip, replace or allow, not "skipp"; did you mean "skip"?`},
		{"max_running: »0" + oneStep, "write overlap: allow"},
		{"priority: »high" + oneStep, "must be a whole number"},
		{"timeout: »30" + oneStep, "with a unit"},
		{"timeout: »999999999999d" + oneStep, "at most 36500d"},
		{"name: »a/b" + oneStep, "cannot contain '/'"},
		{"events: [ok, »-bad]" + oneStep, "cannot start with"},
		{"steps: {»a.b: {run: x}}", "cannot contain '.'"},
		{"steps: {»" + strings.Repeat("步", 22) + ": {run: x}}", "longer than 64 bytes"},
		{"children: [b, »b]" + oneStep, "listed twice"},
		{"children: [»{on: failure}]" + oneStep, "a child needs dag"},
		{"params: {a-b: 1, »A_B: 2}" + oneStep, "would both be PARAM_A_B"},
		{"params: {n: {type: int, default: »1.5}}" + oneStep, "must be a whole number"},
		{"params: {n: {type: int, enum: [1, »x]}}" + oneStep, "an entry of enum must be a whole number"},
		{"params: {r: {default: »uk, enum: [eu, us]}}" + oneStep, "must be eu or us"},
		{"params: {r: {type: int, default: »[1]}}" + oneStep, "type must be list"},
		{"params: {d: »'${{ run.date }}'}" + oneStep, "taken as written"},
		{"params: {p: }\n»events: [e]" + oneStep, "an event cannot supply"},
		{"kind: pool", "a pool needs slots"},
		{"kind: pool\nslots: »0", "slots must be at least 1"},
		{"kind: group\nname: »local", "cannot be defined"},
		{"kind: calendar\nholidays: [2027-01-01, »2027-02-30]", "2027-02-30"},
	})
}

func TestStepsAreChecked(t *testing.T) {
	requireFault(t, [][2]string{
		{"steps:\n  »a:", "needs one of run, uses, call, wait or approve"},
		{step("run: x, »uses: y"), "both run and uses"},
		{step("run: »' '"), "run cannot be empty"},
		{step("»run: [a, b]"), "run must be a single value, not a list"},
		{step("uses: h, »shell: sh"), "shell does not apply to a step with uses"},
		{step("approve: ok, »retry: 2"), "retry does not apply"},
		{step("call: b, »shards: 2"), "shards does not apply"},
		{step("run: x, retry: »0"), "attempts is the total"},
		{step("run: x, retry: »1001"), "attempts must be at most 1000"},
		{step("run: x, retry: {backoff: »NaN}"), "must be a number"},
		{"defaults: {retry: {delay: »soon}}\nsteps: {a: {run: x}, b: {run: y}}", "with a unit"},
		{step("run: x, route: »roundrobin"), `did you mean "round_robin"?`},
		{step("run: x, route: {strategy: first, »key: k}"), "only with strategy: consistent_hash"},
		{step("run: x, group: »'${{ run.id }}'"), "cannot hold an expression"},
		{step("run: x, shards: »1001"), "at most 1000"},
		{step("run: x, shards: »broadcst"), "a number, a list or broadcast"},
		{step("run: x, shards: »[]"), "params cannot be empty"},
		{step("run: x, shards: {count: »3, params: [a]}"), "params has 1"},
		{step("run: x, shards: {count: 3, strategy: »avrage}"), `did you mean "average"?`},
		{step("run: x, shards: 2, »for_each: [a]"), "both shards and for_each"},
		{step("run: x, »max_parallel: 2"), "only with for_each or shards"},
		{step("run: x, for_each: »a b"), "must be a list"},
		{step("run: x, env: {»1A: b}"), "cannot name a variable"},
		{step("run: x, env: {»ROTA_DAG: b}"), "is reserved"},
		{step("»call: {params: {a: b}}"), "call needs dag"},
		{step("»wait: {}"), "wait needs one of"},
		{step("wait: {for: 1s, »event: e}"), "both for and event"},
		{step("wait: {for: 1s, »key: k}"), "only with event"},
		{step("wait: {for: 1s, »stable_for: 1s}"), "works only with file"},
		{step("wait: {dag: »test}"), "its own DAG"},
		{"steps: {load: {run: x}, b: {run: x, needs: [»lod]}}", `there is no step "lod"; did you mean "load"?`},
		{step("run: x, needs: »a"), "cycle: a -> a"},
		{"steps: {a: {run: x, needs: »c}, b: {run: x, needs: a}, c: {run: x, needs: b}}", "cycle: a -> c -> b -> a"},
	})
}

func TestExpressionsAreCheckedBeforeTheyRun(t *testing.T) {
	env := func(code string) string { return step(`run: x, env: {V: "say »${{ ` + code + ` }}"}`) }
	requireFault(t, [][2]string{
		{"params: {region: eu}\n" + env("params.regoin"), `unknown parameter "regoin"; did you mean "region"?`},
		{"params: {region: eu}\n" + env("region"), "did you mean params.region?"},
		{env("param.x"), `unknown name "param"; did you mean "params"?`},
		{env("run.dat"), `run has no "dat"`},
		{env("run.last_outputs.mark"), "declares no output"},
		{env("fromJson(run.id)"), `did you mean "fromJSON"?`},
		{env("now()"), "no clock"},
		{env("addDays(run.date)"), "write addDays(date, days)"},
		{env("contains(run.id, 'a')"), "contains is an operator"},
		{env("run.id.upper()"), "no methods"},
		{env("let a = 1; a"), "not supported"},
		{env("1 +"), "unexpected end"},
		{env(""), "is empty"},
		{step(`run: x, env: {V: »"${{ run.id"}`), "never closed"},
		{env("steps.b.state"), `there is no step "b"`},
		{env("steps.a.state"), "cannot read itself"},
		{env("steps.b.state") + "\n  b: {run: x}", `step "b" is not upstream of "a"`},
		{"outputs: {o: '»${{ steps.a.output.x }}'}" + oneStep, `did you mean "outputs"?`},
		{env("steps[run.id].state"), "steps must be followed by a name"},
		{env("toJSON(secrets)"), "secrets must be followed by a name"},
		{env("$env"), "unknown name"},
		{env("item"), "no item here"},
		{env("shard.index"), "no shard here"},
		{env("workers"), "only in the strategy"},
		{env("always()"), "always() works only in if"},
		{env("upper(secrets.A)"), "no operator"},
		{env("secrets.A ?? 'x'"), "no operator"},
		{env("secrets.A[0:1]"), "no operator"},
		{env("secrets.A.b"), "no operator"},
		{step("run: x, dir: '»${{ secrets.A }}'"), "only in env and with"},
		{step("call: {dag: b, params: {p: '»${{ secrets.A }}'}}"), "only in env and with"},
		{step("call: {dag: b, params: {p: »['${{ run.id }}']}}"), "cannot hold expressions"},
		{step("run: x, for_each: [1], if: »item == 1"), "judged once"},
		{step("run: x, if: »'${{ true }} && ${{ false }}'"), "must be one expression"},
		{step("run: x, if: »run.id = 1"), "write =="},
		{step("uses: h, with: {»'${{ run.id }}': 1}"), "a key cannot hold"},
		{"steps:\n  a:\n    run: |\n      one\n      echo »${{ run.id }}", `set env: {VALUE: "${{ run.id }}"}`},
		{step("uses: sql, with: {query: 'select »${{ run.id }}'}"), `args: ["${{ run.id }}"]`},
		{step("uses: sql, with: {script: ['»${{ run.id }}']}"), "not allowed in SQL"},
		{step("uses: copy, with: {from: {query: '»${{ run.id }}'}}"), "not allowed in SQL"},
		{step("uses: copy, with: {from: »'${{ event }}'}"), "must be written out"},
	})
}

func TestOversizedFilesAreRefused(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	deepAliases := "x-0: &a0 x\n"
	for i := 1; i < 80; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
		deepAliases += fmt.Sprintf("x-%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	repeat := func(n int, format string) string {
		var out strings.Builder
		for i := range n {
			fmt.Fprintf(&out, format, i)
		}
		return out.String()
	}
	requireFault(t, [][2]string{
		{strings.Repeat("#", dag.MaxFileSize+1), "larger than 1 MiB"},
		{bomb, "aliases expand"},
		{"x-a: &a [»*a]", "inside its own anchor"},
		{deepAliases, "nested more than 64"},
		{"x-a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested more than 64"},
		{"x-a: " + strings.Repeat("[", 500_000), "nested more than 64"},
		{chain(10_001), "at most 10000"},
		{"x-a: &a [" + repeat(400, "s%d,") + "]\nsteps:\n" + repeat(400, " s%d: {run: x}\n") + repeat(251, " t%d: {run: x, needs: *a}\n"), "at most 100000"},
		{"defaults: {env: {" + repeat(2000, "V%d: x,") + "}}\nsteps:\n" + repeat(2000, " s%d: {run: x}\n"), "these defaults come to more"},
	})
	faults := faultsOf(t, "steps:\n"+repeat(10_000, " s%d: {run: x, needs: t%[1]d}\n"))
	require.Equal(t, "stopped after 500 faults", faults[len(faults)-1].Message)
}

func TestEveryFaultIsShownAtOnceInOrder(t *testing.T) {
	require.EqualError(t, faultsOf(t, "steps:\n  加载: {run: x, needs: [z]}\n  b:\n    command: x\ntimeout: 5\n"), `test.yaml:2:24: there is no step "z"
      加载: {run: x, needs: [z]}
                             ^
test.yaml:4:5: unknown key "command"; did you mean "run"?
        command: x
        ^
test.yaml:5:10: timeout must be a length of time with a unit, such as 30s, 1h30m or 7d, not "5"
    timeout: 5
             ^`)
}

func TestALaterFaultIsPlacedByItsPath(t *testing.T) {
	def := define(t, "f.yaml", "schedule: '@daily'\nsteps:\n  load:\n    uses: h\n    with:\n      mode: x\n      a.b: [c, d]")
	for path, want := range map[string]string{
		"steps.load.with.mode":     "f.yaml:6:13: m",
		"steps.load.with.a.b.1":    "f.yaml:7:16: m",
		"steps.load.with.to.table": "f.yaml:5:5: m",
		"schedule.0":               "f.yaml:1:11: m",
		"":                         "f.yaml:1:1: m",
	} {
		require.EqualError(t, def.Fault(path, "m"), want, path)
	}
}

func TestAFileNameThatIsNoNameAsksForOne(t *testing.T) {
	_, err := dag.Parse("my dag.yaml", []byte(oneStep))
	require.ErrorContains(t, err, "add a name key")
}
