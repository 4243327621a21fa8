package dag_test

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Empties the pools.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAFootprintIsNearWhatADefinitionTakes(t *testing.T) {
	for name, source := range map[string]string{
		"one step":    "schedule: '0 2 * * *'\nsteps: {a: {run: 'true'}}",
		"many steps":  "defaults: {env: {A: a, B: b}}\nsteps:\n" + lines(200, "  s%i: {run: 'true', timeout: 1h}\n"),
		"long script": "steps:\n  a:\n    run: |\n" + lines(2000, "      echo line %i of a long script\n"),
		"large input": "steps:\n  a:\n    uses: h\n    with:\n" + lines(1000, "      k%i: [1, 2]\n"),
	} {
		kept, before := make([]*dag.Definition, 20), liveHeap()
		for i := range kept {
			var err error
			kept[i], err = dag.Parse("f.yaml", []byte(source))
			require.NoError(t, err)
		}
		ratio := float64(liveHeap()-before) / float64(len(kept)*kept[0].Footprint())
		t.Log(name, ratio, kept[0].Footprint())
		require.True(t, ratio > 0.25 && ratio < 2, "%s takes %.2f times its footprint", name, ratio)
		runtime.KeepAlive(kept)
	}
}

func TestALargeValueIsDecodedOnceHoweverOftenItIsRead(t *testing.T) {
	const elements = 5000
	list := `["` + strings.Repeat(`x","`, elements) + `y"]`
	text, err := json.Marshal(list)
	require.NoError(t, err)
	parts := make([]dag.Outputs, elements)
	for i := range parts {
		parts[i] = dag.Outputs{"n": json.RawMessage(`"y"`)}
	}
	scope := dag.Scope{
		Event: json.RawMessage(`{"list": ` + list + `}`), Item: json.RawMessage(list),
		Spec: &dag.Spec{Params: map[string]dag.Param{"list": {Type: dag.ParamList}}}, Params: map[string]string{"list": list},
		Run:   dag.RunFacts{LastOutputs: dag.Outputs{"list": json.RawMessage(list)}},
		Steps: map[string]dag.StepResult{"a": {Outputs: dag.Outputs{"list": json.RawMessage(list), "text": text}}, "wide": {Parts: dag.NewParts(parts)}},
	}
	for _, path := range []string{"event.list", "item", "params.list", "run.last_outputs.list", "steps.a.outputs.list", "fromJSON(steps.a.outputs.text)", "steps.wide.outputs.n"} {
		allocations := testing.AllocsPerRun(3, func() {
			last, err := dag.Template("${{ " + path + "[-1] }}").Text(scope)
			require.NoError(t, err)
			require.Equal(t, "y", last)
		})
		require.Less(t, allocations, elements/10.0, path)
	}
}
