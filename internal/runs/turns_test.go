package runs_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/workflows"
)

func (w world) define(kind dag.Kind, name, source string) {
	require.NoError(w.t, w.Store.Update(w.t.Context(), func(tx *store.Tx) error {
		version := model.Version{Kind: string(kind), Name: name, File: name + ".yaml", Source: []byte(source)}
		err := tx.AddVersion(&version)
		return cmp.Or(err, tx.SaveDefinition(model.Definition{Kind: version.Kind, Name: name, VersionID: version.ID}))
	}))
}

// join adds a worker with one place to the group etl.
func (w world) join(name string, handlers ...string) {
	_, err := w.Pulse(w.t.Context(), model.Pulse{Group: "etl", Name: name, Instance: "1", Handlers: append(handlers, model.ScriptHandler), Capacity: 1})
	require.NoError(w.t, err)
}

// start defines a DAG in the group etl, and opens the first steps of a run of it with all their parts.
func (w world) start(name, source string) model.RunRef {
	w.define(dag.KindDAG, name, "defaults: {group: etl}\n"+source)
	run, err := store.Get(w.t.Context(), w.Store, func(tx *store.Tx) (*model.Run, error) {
		live, err := w.Catalog.Live(tx.Reader, dag.KindDAG, name)
		require.NoError(w.t, err)
		return w.Scheduler.Trigger(tx, live.Version, "", nil, "test")
	})
	require.NoError(w.t, err)
	plan := w.plan(run.Ref())
	for _, step := range plan.Steps {
		w.placeParts(run.Ref(), step.Name, plan.Begun[step.Name])
	}
	return run.Ref()
}

func (w world) beginStep(ref model.RunRef, step string) {
	w.placeParts(ref, step, w.place(workflows.Batch{RunRef: ref, Steps: []workflows.StepRequest{{Step: step}}}).Steps[0])
}

func (w world) placeParts(ref model.RunRef, step string, begun workflows.Begun) {
	if begun.FanOut == nil {
		return
	}
	batch := workflows.Batch{RunRef: ref}
	for _, part := range begun.FanOut.Parts {
		batch.Attempts = append(batch.Attempts, workflows.AttemptRequest{PartRef: workflows.PartRef{Step: step, Part: part}})
	}
	w.place(batch)
}

// finish runs the attempt that a worker has been given, and returns it.
func (w world) finish(worker string) model.Attempt {
	r := w.Store.Read(w.t.Context())
	placed, err := r.PlacedBefore(model.At(r.Now.AddDate(0, 0, 1)))
	require.NoError(w.t, err)
	i := slices.IndexFunc(placed, func(a model.Attempt) bool { return a.Worker == worker })
	require.NotEqual(w.t, -1, i, "worker %s has been given nothing", worker)
	ticket := model.Ticket{Group: "etl", Worker: worker, Attempt: placed[i].ID, Placement: placed[i].Placement, Nonce: "n"}
	require.NoError(w.t, w.begin(ticket))
	require.NoError(w.t, w.report(model.Report{Ticket: ticket, Outcome: &model.Outcome{State: model.Succeeded}}))
	return placed[i]
}

// next runs a worker's next attempts, and names their DAGs. No sweep runs, so each place was handed over.
func (w world) next(worker string, attempts int) string {
	var names []string
	for range attempts {
		names = append(names, w.finish(worker).DAG)
	}
	return strings.Join(names, " ")
}

func fanOut(settings string) string {
	return "steps: {s: {for_each: '${{ 1..40 }}', " + settings + "}}"
}

func TestRunsOfEqualPriorityTakeTurns(t *testing.T) {
	for name, settings := range map[string]string{"worker": "run: x", "pool": "run: x, pool: p", "one worker": "run: x, route: first"} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, "")
			w.define(dag.KindPool, "p", "kind: pool\nslots: 1")
			w.join("w")
			w.start("a", fanOut(settings))
			require.Equal(t, "a a a", w.next("w", 3))
			w.start("b", fanOut(settings))
			w.start("one", "steps: {s: {"+settings+"}}")
			require.Equal(t, "a a b one a b a b", w.next("w", 8))
			w.start("urgent", "priority: 1\nsteps: {s: {for_each: [1, 2, 3], "+settings+"}}")
			require.Equal(t, "a urgent urgent urgent b a", w.next("w", 6))
		})
	}
}

func TestNewRunsDoNotStarveAFanOut(t *testing.T) {
	w := setup(t, "")
	w.join("w")
	w.start("fan", fanOut("run: x"))
	var order string
	for range 8 {
		w.start("new", "overlap: allow\nsteps: {s: {run: x}}")
		order += " " + w.next("w", 1)
	}
	require.Equal(t, " fan fan new fan new new fan new", order)
}

func TestAPoolsLineDoesNotKeepAWorkerToItself(t *testing.T) {
	w := setup(t, "")
	w.define(dag.KindPool, "p", "kind: pool\nslots: 1")
	w.join("w")
	w.start("pooled", fanOut("run: x, pool: p"))
	w.start("plain", fanOut("run: x"))
	require.Equal(t, "pooled pooled plain pooled plain pooled plain", w.next("w", 7))
}

func TestWhatCannotUseAFreedPlaceDoesNotBlockIt(t *testing.T) {
	w := setup(t, "")
	w.define(dag.KindPool, "p", "kind: pool\nslots: 1")
	w.join("a", "rare")
	w.join("b")
	w.start("holder", "steps: {s: {run: x, route: first, pool: p}}")
	w.start("fan", "steps: {s: {run: x, for_each: [1, 2, 3]}}")
	for _, settings := range []string{"run: x, pool: p", "run: x, route: first", "uses: rare", "uses: unknown"} {
		for range 20 {
			w.start("stuck", "priority: 1\noverlap: allow\nsteps: {s: {"+settings+"}}")
		}
	}
	require.Equal(t, "fan fan fan", w.next("b", 3))
}

func TestCalledRunsShareTheirCallersTurnAndPassItOn(t *testing.T) {
	w := setup(t, "")
	w.join("w")
	w.define(dag.KindDAG, "called", "steps: {s: {run: x, group: etl}}")
	caller := w.start("caller", fanOut("call: called"))
	called, err := w.Store.Read(t.Context()).Offspring(caller.Run)
	require.NoError(t, err)
	for _, run := range called {
		w.plan(run.Ref())
	}
	require.NoError(t, w.Store.Update(t.Context(), func(tx *store.Tx) error { return w.Hold(tx, called[1].ID, "ann") }))
	w.start("fan", fanOut("run: x"))
	require.Equal(t, "called called fan called fan", w.next("w", 5))
}
