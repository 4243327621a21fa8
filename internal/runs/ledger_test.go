package runs_test

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/runs"
	"github.com/rota/rota/internal/secrets/vault"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/catalog"
	"github.com/rota/rota/scheduler"
	"github.com/rota/rota/workflows"
)

// world is a ledger on a real store. The test plays the interpreter and the workers.
type world struct {
	*ledger.Ledger
	t testing.TB
}

func setup(t *testing.T, source string) world {
	return setupOn(t, store.Config{Path: filepath.Join(t.TempDir(), "rota.db"), Ephemeral: true}, source)
}

func setupOn(t testing.TB, config store.Config, source string) world {
	db, err := store.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	sealer, err := vault.New(rand.Text())
	require.NoError(t, err)
	definitions, log := catalog.New(), slog.New(slog.DiscardHandler)
	l := ledger.New(ledger.Config{Store: db, Catalog: definitions, Scheduler: scheduler.New(db, definitions, log), Vault: sealer, Log: log, LostAfter: time.Minute})
	require.NoError(t, db.Update(t.Context(), func(tx *store.Tx) error {
		version := model.Version{Kind: "dag", Name: "job", File: "job.yaml", Source: []byte(source)}
		err := tx.AddVersion(&version)
		return cmp.Or(err, tx.SaveDefinition(model.Definition{Kind: "dag", Name: "job", VersionID: version.ID}))
	}))
	return world{l, t}
}

func (w world) trigger() model.RunRef {
	run, err := store.Get(w.t.Context(), w.Store, func(tx *store.Tx) (*model.Run, error) {
		live, err := w.Catalog.Live(tx.Reader, dag.KindDAG, "job")
		if err != nil {
			return nil, err
		}
		return w.Scheduler.Trigger(tx, live.Version, "", nil, "test")
	})
	require.NoError(w.t, err)
	return run.Ref()
}

func (w world) claim(ref model.RunRef, leg int) workflows.Graph {
	graph, err := w.Claim(w.t.Context(), workflows.Input{RunRef: ref, Leg: leg})
	require.NoError(w.t, err)
	return graph
}

// pulse is the worker w's.
func (w world) pulse(pulse model.Pulse) model.Orders {
	pulse.Group, pulse.Name, pulse.Instance, pulse.Handlers, pulse.Capacity = "local", "w", cmp.Or(pulse.Instance, "1"), model.Names{model.ScriptHandler}, 1
	orders, err := w.Pulse(w.t.Context(), pulse)
	require.NoError(w.t, err)
	return orders
}

// started returns a claimed run, and a worker w that can take its steps.
func (w world) started() model.RunRef {
	w.pulse(model.Pulse{})
	ref := w.trigger()
	w.claim(ref, 0)
	return ref
}

// ask asks twice, as Temporal may, and wants the same answer.
func (w world) ask(ref model.RunRef, returned *model.Task) workflows.Turn {
	batch := workflows.Batch{RunRef: ref, Questions: []workflows.Question{{Step: "a", Part: model.Whole, Returned: returned}}}
	first, err := w.Advance(w.t.Context(), batch)
	require.NoError(w.t, err)
	second, err := w.Advance(w.t.Context(), batch)
	require.NoError(w.t, err)
	require.Equal(w.t, first, second)
	return first.Turns[0]
}

func ticketFor(task *model.Task, nonce string) model.Ticket {
	return model.Ticket{Group: "local", Worker: "w", Attempt: task.Attempt, Placement: task.Placement, Nonce: nonce}
}

func (w world) begin(ticket model.Ticket) error {
	_, err := w.Begin(w.t.Context(), ticket)
	return err
}

func TestOnlyOneDeliveryOfATaskMayBegin(t *testing.T) {
	w := setup(t, "steps: {a: {run: x}}")
	ref := w.started()
	voided := w.ask(ref, nil).Task
	task := w.ask(ref, voided).Task
	require.ErrorIs(t, w.begin(ticketFor(voided, "late")), model.ErrConflict)

	job, err := w.Begin(t.Context(), ticketFor(task, "first"))
	require.NoError(t, err)
	require.Equal(t, 1, job.Attempt, "a task that was never taken costs no attempt")
	require.NoError(t, w.begin(ticketFor(task, "first")))
	require.ErrorIs(t, w.begin(ticketFor(task, "second")), model.ErrConflict)
	require.True(t, w.ask(ref, task).Running, "the end of its activity does not end an attempt that has begun")
}

func TestAReportCountsOnceAndAStaleOneNever(t *testing.T) {
	w := setup(t, "steps: {a: {run: x, retry: 2}}")
	ref := w.started()
	lost := w.ask(ref, nil).Task
	require.NoError(t, w.begin(ticketFor(lost, "n")))
	w.pulse(model.Pulse{Missing: []model.TaskID{lost.ID()}})
	task := w.ask(ref, lost).Task
	success := &model.Outcome{State: model.Succeeded}
	require.ErrorIs(t, w.Report(t.Context(), model.Report{Ticket: ticketFor(lost, "n"), Outcome: success}), model.ErrConflict)

	ticket := ticketFor(task, "n")
	require.NoError(t, w.begin(ticket))
	for _, report := range []model.Report{
		{Ticket: ticket, Output: []byte("one ")}, {Ticket: ticket, Offset: 4, Output: []byte("two"), Outcome: success},
	} {
		require.NoError(t, cmp.Or(w.Report(t.Context(), report), w.Report(t.Context(), report)))
	}
	require.Equal(t, model.Succeeded, w.ask(ref, task).Ended)
	entries, _, err := w.Store.Read(t.Context()).Entries(ref.Run, store.EntryFilter{MaxBytes: 1 << 20})
	require.NoError(t, err)
	var log []byte
	for _, entry := range entries {
		log = append(log, entry.Output...)
	}
	require.Equal(t, "one two", string(log))
}

func TestALateRepeatOfAClaimLeavesRunningStepsAlone(t *testing.T) {
	w := setup(t, "steps: {a: {run: x}}")
	ref := w.started()
	w.claim(ref, 1)
	task := w.ask(ref, nil).Task
	require.NoError(t, w.begin(ticketFor(task, "n")))
	w.claim(ref, 0)
	w.claim(ref, 1)
	require.Equal(t, task, w.ask(ref, nil).Task)
}

func TestAClaimPlacesTheFirstStepAndTheLastAnswerClosesTheRun(t *testing.T) {
	w := setup(t, "steps: {a: {run: x, retry: 2}}")
	ref := w.started()
	task := w.claim(ref, 0).Turns[0].Task
	require.Equal(t, task, w.ask(ref, nil).Task)
	end := func(state model.State) workflows.Batch {
		ticket := ticketFor(task, "n")
		require.NoError(t, cmp.Or(w.begin(ticket), w.Report(t.Context(), model.Report{Ticket: ticket, Outcome: &model.Outcome{State: state}})))
		return workflows.Batch{RunRef: ref, Last: true, Questions: []workflows.Question{{Step: "a", Part: model.Whole, Returned: task}}}
	}
	answers, err := w.Advance(t.Context(), end(model.Failed))
	require.NoError(t, err)
	require.Empty(t, answers.Closed, "a retry is left")

	task = answers.Turns[0].Task
	last := end(model.Succeeded)
	answers, err = w.Advance(t.Context(), last)
	require.NoError(t, err)
	require.Equal(t, model.Succeeded, answers.Closed)

	// If that answer is lost, the workflow asks again, and then closes the run itself.
	answers, err = w.Advance(t.Context(), last)
	require.NoError(t, err)
	require.Empty(t, answers.Closed)
	state, err := w.Close(t.Context(), ref)
	require.NoError(t, err)
	require.Equal(t, model.Succeeded, state)
}

func TestARunThatIsCancelledFirstNeverBegins(t *testing.T) {
	w := setup(t, "overlap: allow\nsteps: {a: {run: x}}")
	placed, unclaimed := w.started(), w.trigger()
	task := w.ask(placed, nil).Task
	require.NoError(t, w.Store.Update(t.Context(), func(tx *store.Tx) error {
		return cmp.Or(w.Scheduler.Cancel(tx, placed.Run, "no"), w.Scheduler.Cancel(tx, unclaimed.Run, "no"))
	}))
	require.Empty(t, w.claim(unclaimed, 0).Nodes)
	require.ErrorIs(t, w.begin(ticketFor(task, "n")), model.ErrConflict)
	require.Equal(t, model.Cancelled, w.ask(placed, task).Ended)
}
