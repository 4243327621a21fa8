package scheduler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

var errDown = errors.New("no answer")

// fakeWorkflows notes each call, then answers as the test says.
type fakeWorkflows struct {
	starts  chan model.Run
	cancels chan model.RunRef
	answer  func(ctx context.Context, run string) error
}

func (f *fakeWorkflows) StartWorkflow(ctx context.Context, run model.Run) error {
	f.starts <- run
	return f.answer(ctx, run.ID)
}

func (f *fakeWorkflows) CancelWorkflow(ctx context.Context, ref model.RunRef) error {
	f.cancels <- ref
	return f.answer(ctx, ref.Run)
}

func (w *world) dispatcher(answer func(ctx context.Context, run string) error) (*Dispatcher, *fakeWorkflows) {
	workflows := &fakeWorkflows{make(chan model.Run, 1000), make(chan model.RunRef, 1000), answer}
	return NewDispatcher(w.Scheduler, workflows), workflows
}

func accept(context.Context, string) error { return nil }

func failOnce() func(context.Context, string) error {
	var failed atomic.Bool
	return func(context.Context, string) error {
		if failed.Swap(true) {
			return nil
		}
		return errDown
	}
}

// pass starts what is admitted, and waits for the answers.
func (d *Dispatcher) pass() error {
	defer d.starting.Wait()
	return d.startAdmitted(context.Background())
}

func TestAStartIsRepeatedUntilTheRunIsClaimed(t *testing.T) {
	w := setup(t, "10:00")
	w.define("")
	run := w.trigger("job", "")
	w.trigger("job", "") // Waits in line.
	d, workflows := w.dispatcher(failOnce())
	for _, step := range []struct {
		at     string
		starts int
		err    error
	}{{"10:00", 1, nil}, {"10:00", 1, errDown}, {"10:00:01", 2, errDown}, {"10:00:30", 2, nil}, {"10:01:01", 3, nil}} {
		w.set(at(step.at))
		require.Equal(t, step.err, d.pass(), step.at)
		require.Len(t, workflows.starts, step.starts, step.at)
	}
	w.claim(run)
	w.set(at("11:00"))
	require.NoError(t, d.pass())
	require.Len(t, workflows.starts, 3)
}

func TestARunAdmittedBeforeACrashIsStartedAfterIt(t *testing.T) {
	w := setup(t, "10:00")
	w.define("overlap: allow")
	run := w.trigger("job", "")
	w.cancel(w.trigger("job", ""))
	w.restart()
	d, workflows := w.dispatcher(accept)
	require.NoError(t, d.pass())
	require.Len(t, workflows.starts, 1)
	require.Equal(t, run.Ref(), (<-workflows.starts).Ref())

	w.end(run, model.Failed)
	w.retry(run)
	require.NoError(t, d.pass())
	require.Len(t, workflows.starts, 1)
	require.Equal(t, run.ID+"/2", (<-workflows.starts).Ref().WorkflowID())
}

func (w *world) changeRun(id string, change func(*model.Run)) {
	require.NoError(w.t, w.store.Update(context.Background(), func(tx *store.Tx) error {
		run, err := tx.Run(id)
		require.NoError(w.t, err)
		change(&run)
		return tx.SaveRun(run)
	}))
}

func TestARunLeftToItsParentIsStartedOnlyAfterTheGrace(t *testing.T) {
	w := setup(t, "10:00")
	w.define("")
	w.changeRun(w.trigger("job", "").ID, func(run *model.Run) { run.ParentStartsUntil = model.At(at("10:00:10")) })
	d, workflows := w.dispatcher(accept)
	for starts, now := range []string{"10:00:09", "10:00:10"} {
		w.set(at(now))
		require.NoError(t, d.pass())
		require.Len(t, workflows.starts, starts, now)
	}
}

func TestARunningRunIsStartedWhileItHasAnOldWorkflow(t *testing.T) {
	w := setup(t, "10:00")
	w.define("")
	run := w.trigger("job", "")
	w.claim(run)
	w.changeRun(run.ID, func(run *model.Run) { run.OldWorkflow = true })
	d, workflows := w.dispatcher(accept)
	require.NoError(t, d.pass())
	require.Len(t, workflows.starts, 1)
	require.True(t, (<-workflows.starts).OldWorkflow)

	w.changeRun(run.ID, func(run *model.Run) { run.OldWorkflow = false })
	w.set(at("11:00"))
	require.NoError(t, d.pass())
	require.Empty(t, workflows.starts)
}

func TestACancellationIsSentUntilItIsDelivered(t *testing.T) {
	w := setup(t, "10:00")
	w.define("")
	run := w.trigger("job", "")
	w.claim(run)
	w.cancel(run)
	d, workflows := w.dispatcher(failOnce())
	require.ErrorIs(t, d.sendCancels(t.Context()), errDown)
	require.NoError(t, d.sendCancels(t.Context()))
	require.NoError(t, d.sendCancels(t.Context()))
	require.Len(t, workflows.cancels, 2)
	w.requireStates("running")
}

func TestACancellationThatHangsHoldsUpNoStart(t *testing.T) {
	w := setup(t, "10:00")
	w.define("overlap: allow")
	stuck := w.trigger("job", "")
	w.claim(stuck)
	w.cancel(stuck)
	var gaveUp atomic.Bool
	d, workflows := w.dispatcher(func(ctx context.Context, run string) error {
		if run == stuck.ID {
			<-ctx.Done()
			gaveUp.Store(true)
		}
		return ctx.Err()
	})
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() { d.Run(ctx); close(stopped) }()
	defer func() { stop(); <-stopped }()

	<-workflows.cancels
	next := w.trigger("job", "")
	require.Equal(t, next.ID, (<-workflows.starts).ID)
	require.False(t, gaveUp.Load())
}

func TestSlowDAGsCannotDelayTheOthers(t *testing.T) {
	w := setup(t, "10:00")
	release := make(chan struct{})
	var hang atomic.Bool
	d, workflows := w.dispatcher(func(context.Context, string) error {
		if hang.Load() {
			<-release
		} else {
			w.clock.Add(int64(slowDispatch + time.Millisecond))
		}
		return nil
	})
	const slowDAGs = 4 // Enough to fill the fast lane.
	triggerEach := func(times int) {
		for i := range slowDAGs * times {
			w.trigger(fmt.Sprint("slow", i%slowDAGs), "")
		}
	}
	for i := range slowDAGs {
		w.defineAs(fmt.Sprint("slow", i), "overlap: allow\npriority: 9")
	}
	triggerEach(slowLimit - 1)
	require.NoError(t, d.pass())
	require.False(t, d.InSlowLane("slow0"))
	triggerEach(1)
	require.NoError(t, d.pass())
	require.True(t, d.InSlowLane("slow0"))

	hang.Store(true)
	triggerEach(widthPerDAG)
	w.define("")
	w.trigger("job", "")
	require.NoError(t, d.startAdmitted(t.Context()))
	close(release)
	d.starting.Wait()
	close(workflows.starts)
	var started []string
	for run := range workflows.starts {
		started = append(started, run.DAG)
	}
	require.Contains(t, started, "job")
	require.Len(t, started, slowDAGs*slowLimit+laneWidths[slowLane]+1)

	w.set(w.now().Add(slowWindow))
	require.False(t, d.InSlowLane("slow0"))
}
