package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
)

const (
	maxBatch = 100

	// Past the soft limits a run continues as new once no step is on a worker, and past the hard ones at once.
	// Temporal ends a history at 51,200 events or 50 MiB.
	softEvents, softBytes = 8_000, 8 << 20
	hardEvents, hardBytes = 16_000, 16 << 20

	// A task that its worker does not take in this time goes to another.
	pickUpTimeout = 10 * time.Second
	// Temporal insists on a limit. A step's own timeout is enforced by its worker, which can end it, and a step that
	// outlasts this gets another activity. It is no longer, because Temporal keeps a row for the timer until it is due.
	noLimit = 30 * 24 * time.Hour
)

// interpreter is the state of one leg of a run.
type interpreter struct {
	Input
	graph   Graph
	board   *board
	waiting *waiters
	due     []due
	pace    pacer

	onWorkers    []dispatched
	activities   workflow.Context
	cancelActive workflow.CancelFunc

	timedOut bool
	closed   model.State
}

// due is a spot to ask about.
type due struct {
	spot
	returned *model.Task
}

// dispatched is a spot whose activity is open. These are polled, since the SDK would wake a goroutine for each at every event.
type dispatched struct {
	due
	activity workflow.Future
}

func (d dispatched) hasReturned() bool { return d.activity.IsReady() }

// Run is the workflow. Guard any change to the order of its commands with workflow.GetVersion.
func Run(ctx workflow.Context, input Input) error {
	// Cancelling a run means stopping it in good order, which takes further calls.
	books, _ := workflow.NewDisconnectedContext(ctx)
	books = workflow.WithLocalActivityOptions(books, workflow.LocalActivityOptions{
		ScheduleToCloseTimeout: 100 * noLimit,
		StartToCloseTimeout:    time.Minute,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 3 * time.Second},
	})
	graph, err := call[Graph](books, claimActivity, input)
	if err != nil || len(graph.Nodes) == 0 {
		return err
	}

	r := &interpreter{Input: input, graph: graph, board: newBoard(graph.Nodes), waiting: newWaiters(books)}
	r.activities, r.cancelActive = workflow.WithCancel(books)
	if graph.Timeout > 0 {
		workflow.Go(books, func(ctx workflow.Context) {
			timer := workflow.NewTimerWithOptions(ctx, graph.Timeout, workflow.TimerOptions{Summary: "the run's timeout"})
			r.timedOut = timer.Get(ctx, nil) == nil
		})
	}
	if err := r.interpret(books, func() bool { return ctx.Err() != nil || r.timedOut || graph.Stopping }); err != nil {
		return err
	}

	if r.closed == "" {
		r.closed, err = call[model.State](books, closeActivity, input.RunRef)
	}
	switch {
	case err != nil || r.closed == model.Succeeded:
		return err
	case r.closed == model.Cancelled:
		return temporal.NewCanceledError()
	default:
		return temporal.NewNonRetryableApplicationError(fmt.Sprintf("the run ended as %s; `rota show %s` says why", r.closed, input.Run), string(r.closed), nil)
	}
}

func (r *interpreter) interpret(ctx workflow.Context, stopWanted func() bool) error {
	info := workflow.GetInfo(ctx)
	longerThan := func(events, bytes int) bool {
		return !r.board.frozen && (info.GetCurrentHistoryLength() > events || info.GetCurrentHistorySize() > bytes)
	}
	mustHalt := func() bool { return !r.board.frozen && stopWanted() }
	mayLeave := func() bool {
		return len(r.onWorkers) == 0 && longerThan(softEvents, softBytes) || longerThan(hardEvents, hardBytes)
	}
	mayAsk := func() bool {
		return len(r.due) > 0 || r.waiting.stirred() || slices.ContainsFunc(r.onWorkers, dispatched.hasReturned)
	}

	if r.ask(r.board.take()...); !stopWanted() {
		r.hear(ctx, r.graph.Turns)
	}
	for r.ask(r.board.take()...); !r.board.finished(); r.ask(r.board.take()...) {
		r.waiting.setAlarm(ctx)
		err := workflow.Await(ctx, func() bool { return mustHalt() || mayLeave() || mayAsk() })
		r.collect()
		switch {
		case err != nil:
		case mustHalt():
			err = r.halt(ctx)
		case mayLeave():
			// The next leg asks about everything that is open, so unread wakeups can be dropped.
			// A step that is running gets a new activity there, which its worker takes in place of the old.
			err = workflow.NewContinueAsNewError(ctx, Type, Input{r.RunRef, r.Leg + 1})
		default:
			r.ask(r.waiting.woken(ctx, r.board.byName)...)
			err = r.advance(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *interpreter) ask(spots ...spot) {
	for _, s := range spots {
		r.due = append(r.due, due{spot: s})
	}
}

// collect makes the spots whose activities have ended due.
func (r *interpreter) collect() {
	r.onWorkers = slices.DeleteFunc(r.onWorkers, func(d dispatched) bool {
		if d.hasReturned() {
			r.due = append(r.due, d.due)
		}
		return d.hasReturned()
	})
}

// halt records the stop before it cancels the steps, so that their ends are read in its light.
func (r *interpreter) halt(ctx workflow.Context) error {
	if err := workflow.ExecuteLocalActivity(ctx, haltActivity, Halt{r.RunRef, r.timedOut}).Get(ctx, nil); err != nil {
		return err
	}
	r.board.frozen = true
	r.ask(r.waiting.all()...)
	r.cancelActive()
	return nil
}

func (r *interpreter) advance(ctx workflow.Context) error {
	if len(r.due) == 0 {
		return nil
	}
	batch := Batch{RunRef: r.RunRef}
	for _, d := range r.due[:min(len(r.due), maxBatch)] {
		batch.Questions = append(batch.Questions, r.board.question(d))
	}
	batch.Last = r.board.areLast(batch.Questions)
	answers, err := call[Answers](ctx, advanceActivity, batch)
	if err != nil {
		return err
	}
	r.closed = answers.Closed
	r.hear(ctx, answers.Turns)
	return r.pace.after(ctx, answers.Turns)
}

// hear follows the answers about the first spots that are due.
func (r *interpreter) hear(ctx workflow.Context, turns []Turn) {
	answered := r.due[:len(turns)]
	r.due = r.due[len(turns):]
	for i, turn := range turns {
		r.follow(ctx, answered[i].spot, turn)
	}
}

func (r *interpreter) follow(ctx workflow.Context, s spot, turn Turn) {
	switch {
	case turn.Ended != "" && s.part == model.Whole:
		r.board.endStep(s.step, turn.Ended)
	case turn.Ended != "":
		if r.board.endPart(s.step) {
			r.ask(spot{s.step, model.Whole})
		}
	case len(turn.Parts) > 0:
		r.board.split(s.step, turn.Parts, turn.UnderWay, turn.Width)
	case turn.Task != nil:
		r.dispatch(ctx, s, turn)
	default:
		r.waiting.add(ctx, s, turn.Sleep)
	}
}

// dispatch runs one attempt as one activity. Its result is ignored: the worker reports to the ledger,
// which so knows more than Temporal does of an attempt that never began, or ended in an outage.
// It has no heartbeats, which would each sync the disk: the ledger ends the activities that no worker will.
func (r *interpreter) dispatch(ctx workflow.Context, s spot, turn Turn) {
	label, pickUp := model.Label(turn.Task.Step, s.part), pickUpTimeout
	if turn.Running { // No other worker could take it.
		pickUp = r.graph.LostAfter
	}
	if !turn.Stopping {
		ctx = r.activities
	}
	activity := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:              turn.Queue,
		ActivityID:             cmp.Or(turn.ActivityID, label), // Histories of format 1 have none.
		Summary:                label,
		ScheduleToStartTimeout: pickUp,
		StartToCloseTimeout:    noLimit,
		WaitForCancellation:    true,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
	}), model.StepActivity, turn.Task)
	r.onWorkers = append(r.onWorkers, dispatched{due{s, turn.Task}, activity})
}

func call[Result, Request any](ctx workflow.Context, activity string, request Request) (result Result, err error) {
	err = workflow.ExecuteLocalActivity(ctx, activity, request).Get(ctx, &result)
	return result, err
}
