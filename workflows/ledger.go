// Package workflows is the one Temporal workflow that interprets every DAG.
//
// It decides what comes next and keeps steps running. All that needs data, a clock or a worker is asked
// of a Ledger in local activities, so a history holds names and states, and none of the users' values.
package workflows

import (
	"context"
	"time"

	"github.com/rota/rota/internal/model"
)

// Ledger keeps the books of runs. Temporal may repeat any call, even late, and that must do no harm.
type Ledger interface {
	// Claim marks the run as running, gives its graph, and answers that graph's Opening.
	Claim(ctx context.Context, input Input) (Graph, error)
	// Advance answers the questions in order. It may leave some for the next call, but never all.
	Advance(ctx context.Context, batch Batch) (Answers, error)
	// Halt records that the run is stopping, so that none of its attempts begins.
	Halt(ctx context.Context, halt Halt) error
	// Close ends the run, and returns its state.
	Close(ctx context.Context, ref model.RunRef) (model.State, error)
}

// Input starts a workflow.
type Input struct {
	model.RunRef
	// Leg counts how often it has continued as new.
	Leg int `json:"leg,omitempty"`
}

// Graph is the shape of a run's version of its DAG. It has no nodes if the run has ended.
type Graph struct {
	Nodes []Node `json:"nodes,omitempty"`
	// Timeout is what is left of the run's, or 0 for none.
	Timeout time.Duration `json:"timeout,omitempty"`
	// LostAfter is how long a worker may be silent.
	LostAfter time.Duration `json:"lost_after,omitempty"`
	Stopping  bool          `json:"stopping,omitempty"`
	// Turns answer the Opening, which saves a call.
	Turns []Turn `json:"turns,omitempty"`
}

// Opening gives the first questions about a graph. A large one has none, since it may fill a payload by itself.
func (g Graph) Opening() (questions []Question) {
	if g.Stopping || len(g.Nodes) > maxBatch {
		return nil
	}
	b := newBoard(g.Nodes)
	for _, s := range b.take() {
		questions = append(questions, b.question(due{spot: s}))
	}
	return questions
}

// Node is a step. Its keys are short because 10,000 must fit in one payload.
type Node struct {
	Name  string `json:"n"`
	Needs []int  `json:"d,omitempty"`
	// State is set if an earlier leg or generation has reached the step.
	State           model.State `json:"s,omitempty"`
	ContinueOnError bool        `json:"c,omitempty"`
}

// Batch is the questions that came up together.
type Batch struct {
	model.RunRef
	Questions []Question
	// Last says that these are about all the steps that have not ended. If they now have, the run is to be closed.
	Last bool
}

// Answers has a turn for each question of a Batch, or for the first ones.
type Answers struct {
	Turns []Turn `json:"turns"`
	// Closed is the run's state, if the batch has closed it.
	Closed model.State `json:"closed,omitempty"`
}

// Question asks what is to happen next to a step, or to one of its parts.
type Question struct {
	Step string
	Part int // Or model.Whole.
	Upstream
	// Returned is the task whose activity has just ended, however it did.
	Returned *model.Task
}

// Upstream is how the steps before one have gone.
type Upstream struct {
	// Blocker is a step that keeps success() from holding, or "".
	Blocker string
	Failure bool
}

// Turn answers a Question. With nothing set, it means: ask again when woken.
type Turn struct {
	Ended model.State `json:"ended,omitempty"`

	// Parts are the shards or items that have not ended, to be run Width at a time.
	// An earlier leg opened the first UnderWay of them. Once all have ended, the step is asked about again.
	Parts    []int `json:"parts,omitempty"`
	UnderWay int   `json:"under_way,omitempty"`
	Width    int   `json:"width,omitempty"`

	// Task is to be run as an activity on Queue. If it is Running already, that activity only takes it over,
	// and if its run is also Stopping, waits for it to stop.
	Task       *model.Task `json:"task,omitempty"`
	ActivityID string      `json:"activity_id,omitempty"`
	Queue      string      `json:"queue,omitempty"`
	Running    bool        `json:"running,omitempty"`
	Stopping   bool        `json:"stopping,omitempty"`

	// Sleep means: ask again after this long, or when woken.
	Sleep time.Duration `json:"sleep,omitempty"`
}

// Halt says why a run stops.
type Halt struct {
	model.RunRef
	TimedOut bool
}
