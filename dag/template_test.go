package dag_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rota/rota/dag"
)

type raw = json.RawMessage

func fullScope() dag.Scope {
	slot := time.Date(2026, 3, 31, 2, 0, 0, 0, time.FixedZone("", 2*3600))
	return dag.Scope{
		Run: dag.RunFacts{
			ID: "r1", DAG: "orders", Date: "2026-03-31", Attempt: 2, LastOutputs: dag.Outputs{"mark": raw(`7`)},
			ScheduledAt: slot, IntervalStart: slot.AddDate(0, 0, -1), IntervalEnd: slot,
		},
		Params: map[string]string{"csv-path": "a.csv", "n": "5"},
		Steps: map[string]dag.StepResult{
			"my-step-2": {State: "succeeded", Outputs: dag.Outputs{"rows": raw(`"12"`), "row-list": raw(`"[1.10, 2]"`), "ok": raw(`"true"`)}},
			"加载":        {State: "failed"},
			"1st":       {State: "skipped"},
			"parts":     {Parts: dag.NewParts([]dag.Outputs{{"sum": raw(`0.10`), "only": raw(`1`)}, {"sum": raw(`"0.20"`)}})},
			"nothing":   {Parts: dag.NewParts(nil)},
		},
		Item:    raw(`{"id": 18446744073709551617, "price": 19.90, "big": 1e21}`),
		Shard:   &dag.ShardFacts{Index: 3, Total: 4, Param: "north"},
		Event:   raw(`{"user": {"name": "<Ann>"}, "none": null, "rows": [{"n": 2}, {"n": 1}]}`),
		Secrets: map[string]string{"db-pass": "hunter2"},
		Workers: []string{"w1", "w2"},
	}
}

func TestExpressionsGiveTheirValues(t *testing.T) {
	for code, want := range map[string]string{
		`[run.id, run.dag, run.attempt, run.last_outputs.mark]`:             `["r1","orders",2,7]`,
		`[run.interval_start, run.scheduled_at == run.interval_end]`:        `["2026-03-30T02:00:00+02:00",true]`,
		`[steps.my-step-2.state, steps.加载.state, steps.1st.state]`:          `["succeeded","failed","skipped"]`,
		`[steps["my-step-2"].outputs['rows'], params.csv-path, params.n-1]`: `["12","a.csv",4]`,
		`fromJSON(steps.my-step-2.outputs.row-list)`:                        `[1.10,2]`,
		`'steps.a-b }}' + "\"}}"`:                                           `"steps.a-b }}\"}}"`,
		`steps.parts.outputs`:                                               `[{"only":1,"sum":0.10},{"sum":"0.20"}]`,
		`[steps.parts.outputs.sum, sum(steps.parts.outputs.sum)]`:           `[[0.10,"0.20"],0.3]`,
		`[steps.parts.outputs[-1].sum, steps.parts.outputs?.only]`:          `["0.20",[1,null]]`,
		`[steps.nothing.outputs, steps.nothing.outputs.sum]`:                `[[],[]]`,
		`workers[shard.index % len(workers)] + shard.param`:                 `"w2north"`,
		`item`: `{"big":1e21,"id":18446744073709551617,"price":19.90}`,
		`[item.id + 1, item.id > item.id - 1, item.price * 3, -item.price]`:        `[18446744073709551618,true,59.7,-19.9]`,
		`[3.10, item.price == 19.9, 0.1 + 0.2 == 0.3, 7 / 2, 1 / 3]`:               `[3.10,true,true,3.5,0.3333333333333333]`,
		`[steps.my-step-2.outputs.rows > 5, "12" == 12, "x" == 0]`:                 `[true,true,false]`,
		`[steps.my-step-2.outputs.ok == true, "010" == "10", "a" < "b"]`:           `[true,false,true]`,
		`["9" < "10", max("9", "10"), sort(["9", "10"]), sort(["9", "1a", "10"])]`: `[true,"10",["9","10"],["10","1a","9"]]`,
		`[1 <= 1, 1 < 1, 2 >= 3, 1 < 2 < 3, 1 != 2, {a: [1]} == {a: [1.0]}]`:       `[true,false,false,true,true,true]`,
		`[event.nope ?? 1, event.none ?? 2, fromJSON(event.a.b) ?? 3]`:             `[1,2,3]`,
		`[event?.nope, event.nope?.a.b, event.user?.name, event.none == nil]`:      `[null,null,"<Ann>",true]`,
		`[false && event.nope, true or event.nope, !true ? 1 : null]`:              `[false,true,null]`,
		`[2 in 1..3, "user" in event, "a" not in ["a"]]`:                           `[true,true,false]`,
		`["abc" contains "b", "abc" startsWith "b", "abc" matches "^a.c$"]`:        `[true,false,true]`,
		`[run.date[:4], "订单表"[-1:], [1, 2, 3][1:9]]`:                               `["2026","表",[2,3]]`,
		`event.rows | filter(.n > 1) | map(({row: {at: #index, n: #.n}}))`:         `[{"row":{"at":0,"n":2}}]`,
		`map(1..2, sum(1..#, # * 2) + #)`:                                          `[3,8]`,
		`[all(1..2, # > 1), any(1..2, # > 1), none([], #), count(1..3, #>1)]`:      `[false,true,true,2]`,
		`[int("7.9"), float("1.50"), abs(-1), ceil(1.1), floor(-1.1)]`:             `[7,1.5,1,2,-2]`,
		`[round(2.5), round(1.005, 2), min(2, 1), max(["a", "b"])]`:                `[3,1.01,1,"b"]`,
		`[sort([10, 9]), uniq([1, "1", 1]), concat([1], [2]), last([1, 2])]`:       `[[9,10],[1,"1"],[1,2],2]`,
		`[keys({b: 1, a: 2}), values({b: 1, a: 2}), first([]) ?? 0]`:               `[["a","b"],[2,1],0]`,
		`[split("a,b", ","), split("", ","), join([1, "b"], "-")]`:                 `[["a","b"],[],"1-b"]`,
		`[upper(trim(" a ")), replace("a-b", "-", ""), trimSuffix("ab","b")]`:      `["A","ab","a"]`,
		`[string(1.50), toJSON("a"), fromJSON([1]), len("订单")]`:                    `["1.50","\"a\"",[1],2]`,
		`[addDays(run.date, 1), addMonths(run.date, -1)]`:                          `["2026-04-01","2026-02-28"]`,
		`[addDays(run.scheduled_at, -31), formatDate(run.date, "%Y%m%d")]`:         `["2026-02-28T02:00:00+02:00","20260331"]`,
	} {
		got, err := dag.Template("${{ " + code + " }}").Value(fullScope())
		require.NoError(t, err, code)
		require.Equal(t, want, string(got), code)
	}
}

func TestTextWritesValuesForScripts(t *testing.T) {
	for template, want := range map[dag.Template]string{
		"plain $HOME ${x} {{ y }}":                  "plain $HOME ${x} {{ y }}",
		"${{item.price}}/${{ item.big }}":           "19.90/1000000000000000000000",
		"${{ event.user }}${{ event.none }}":        `{"name":"<Ann>"}`,
		"${{ '${{' }} run.id }}":                    "${{ run.id }}",
		"db://u:${{ secrets.db-pass }}@${{ true }}": "db://u:hunter2@true",
	} {
		got, err := template.Text(fullScope())
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	got, err := dag.Template("${{ event }}").Text(dag.Scope{})
	require.NoError(t, err)
	require.Equal(t, "{}", got)
}

func TestEvaluationErrorsSayWhatIsWrong(t *testing.T) {
	for code, want := range map[string]string{
		`steps.my-step-2.outputs.row`: `steps.my-step-2.outputs.row has no value; did you mean "rows"?`,
		`steps.加载.outputs.x`:          "steps.加载.outputs.x has no value",
		`steps.parts.outputs.only`:    "steps.parts.outputs.only has no value",
		`event.rows[2]`:               "event.rows.2 has no value",
		`event.none.x`:                "it is read from null",
		`secrets.OTHER`:               "secrets.OTHER has no value",
		`"1" + "1"`:                   "both spell numbers",
		`"1" + 1`:                     "convert one with",
		`"x" > 1`:                     `expected a number, not the text "x"`,
		`1 / 0 ?? 1`:                  "division by zero",
		`1 && true`:                   "expected true or false, not the number 1",
		`fromJSON("{") ?? 1`:          "fromJSON: not JSON",
		`fromJSON("1e999999") + 1`:    "out of range",
		`addDays("soon", 1)`:          "expected a date",
		`formatDate(run.date, "YY")`:  "such as %Y%m%d",
	} {
		_, err := dag.Template("${{ " + code + " }}").Text(fullScope())
		require.ErrorContains(t, err, want)
	}
}

func TestExpressionsCannotGrowWithoutBound(t *testing.T) {
	doubled := "[1]" + strings.Repeat(" | map([#, #])", 60)
	for _, code := range []string{
		"1..999999999",
		"map(1..9999, map(1..9999, 1))",
		`["xx"]` + strings.Repeat(" | map(# + #)", 60),
		`"xx"` + strings.Repeat(` | replace("x", "xxxxxxxxxx")`, 20),
		doubled,
		"(" + doubled + ") == (" + doubled + ")",
	} {
		_, err := dag.Template("${{ " + code + " }}").Value(fullScope())
		require.ErrorContains(t, err, "too large", code)
	}
	_, err := dag.Template("${{ " + strings.Repeat("1<(", 60) + "1" + strings.Repeat(")<1", 60) + " }}").Value(fullScope())
	require.ErrorContains(t, err, "too complex")
}

func TestDataIsNeverEvaluated(t *testing.T) {
	part := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"${{ secrets.db-pass }}", "`id`", "$(id)", `"'\`, "}}"}))
	rapid.Check(t, func(rt *rapid.T) {
		data := strings.Join(rapid.SliceOf(part).Draw(rt, "data"), "")
		scope := fullScope()
		scope.Params["p"], scope.Item, scope.Event = data, raw(asJSON(t, data)), raw(asJSON(t, data))
		scope.Steps["s"] = dag.StepResult{Outputs: dag.Outputs{"o": scope.Item}}
		got, err := dag.Template("${{ params.p }}${{ item }}${{ event }}${{ steps.s.outputs.o }}").Text(scope)
		require.NoError(rt, err)
		require.Equal(rt, strings.Repeat(data, 4), got)
	})
}

func TestIfImpliesSuccessUnlessItNamesAStatus(t *testing.T) {
	for condition, want := range map[dag.Template][2]bool{
		"":                           {true, false},
		"true":                       {true, false},
		" ${{ 1 > 2 }}\n":            {false, false},
		"failure()":                  {false, true},
		"${{ always() }}":            {true, true},
		"!success() && 1 < 2":        {false, true},
		"'always()' != 'failure()' ": {true, false},
	} {
		afterSuccess, err := condition.Holds(dag.Scope{Success: true})
		require.NoError(t, err)
		afterFailure, err := condition.Holds(dag.Scope{Failure: true})
		require.NoError(t, err)
		require.Equal(t, want, [2]bool{afterSuccess, afterFailure}, condition)
	}
	_, err := dag.Template("steps.a.outputs.x == 1").Holds(dag.Scope{Failure: true})
	require.NoError(t, err, "what a failed step never gave is not read")
	_, err = dag.Template("'yes'").Holds(dag.Scope{Success: true})
	require.ErrorContains(t, err, "expected true or false")
}

func TestTreesKeepTheirOrderAndTheTextOfScalars(t *testing.T) {
	a := parse(t, `
steps:
  a:
    uses: h
    with:
      z: [3.10, 010, No, true, "true", null, 2026-01-01, 1e3, !!str 5]
      empty:
      to: {n: "${{ run.attempt }}", all: [x, "n${{ run.attempt }}"]}
`).Step("a")
	const fixed = `{"z":[3.10,"010","No",true,"true",null,"2026-01-01",1e3,"5"],"empty":null,"to":`
	value, err := a.With.Value(fullScope())
	require.NoError(t, err)
	require.Equal(t, fixed+`{"n":2,"all":["x","n2"]}}`, string(value))
	literal, paths := a.With.Literal()
	require.Equal(t, fixed+`{"n":"${{ run.attempt }}","all":["x","n${{ run.attempt }}"]}}`, string(literal))
	require.Equal(t, []string{"to.n", "to.all.1"}, paths)
	require.True(t, a.ForEach.IsZero())
}

func TestReadsNameAllThatMustBeLoaded(t *testing.T) {
	spec := parse(t, `
defaults: {env: {KEY: "x${{ secrets.KEY }}"}}
outputs: {mark: "${{ steps.d.outputs }}"}
children: [{dag: next, params: {p: "${{ steps.a.state }}"}}]
steps:
  a: {run: x}
  b: {run: x, needs: a}
  c: {wait: {file: "${{ steps.a.outputs.f }}"}, needs: b}
  d:
    needs: c
    if: steps.c.state == "succeeded"
    for_each: ${{ steps.b.outputs.list }}
    uses: h
    with: {deep: ["${{ steps.a.state }}${{ steps.b.state }}", "${{ secrets.DB }}", "${{ run.last_outputs.mark ?? 0 }}"]}
`)
	require.Equal(t, dag.Reads{Steps: []string{"a"}, Outputs: map[string][]string{"a": {"f"}}}, spec.Step("c").Reads())
	require.Equal(t, dag.Reads{Steps: []string{"a", "b", "c"}, Secrets: []string{"DB", "KEY"}, LastOutputs: true, Outputs: map[string][]string{"b": {"list"}}}, spec.Step("d").Reads())
	require.Equal(t, dag.Reads{Steps: []string{"a", "d"}, Outputs: map[string][]string{"d": {""}}}, spec.ClosingReads())
}
