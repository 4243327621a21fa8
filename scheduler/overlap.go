package scheduler

import (
	"fmt"
	"math"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
)

// openRuns is the open runs of a DAG, as far as they bear on a new one.
type openRuns struct {
	admitted []model.Run // Oldest first.
	waiting  queue
}

// verdict is what becomes of a new run.
type verdict struct {
	skip    string // The reason, if it is not to run.
	unasked bool   // The DAG did not ask for that skip.
	start   bool
	replace []model.Run
}

// applyOverlap applies a DAG's overlap policy to a new run.
func applyOverlap(spec *dag.Spec, cause model.Cause, c openRuns) verdict {
	switch {
	case cause == model.ByCall:
		return verdict{start: true}
	case room(spec, c.admitted) > 0:
		return verdict{start: true}
	case cause == model.ByCatchUp:
		return verdict{}
	}

	// A backfill makes a run wait, but never costs it its slot.
	var rivals, replaceable []model.Run
	for _, run := range c.admitted {
		if run.Cause == model.ByCall || run.Backfill != "" {
			continue
		}
		rivals = append(rivals, run)
		if run.Cause != model.ByCatchUp && run.CancelReason == "" {
			replaceable = append(replaceable, run)
		}
	}
	switch {
	case spec.Overlap == dag.OverlapReplace:
		return verdict{replace: replaceable[:max(0, len(replaceable)-spec.MaxRunning+1)]}
	case spec.Overlap == dag.OverlapSkip && len(rivals) >= spec.MaxRunning:
		return verdict{skip: fmt.Sprintf("run %s had not ended (overlap: skip)", rivals[0].ID)}
	case spec.Overlap == dag.OverlapSkip && len(rivals)+c.waiting.length() >= spec.MaxRunning:
		return verdict{skip: "an earlier run was still queued (overlap: skip)"}
	case spec.SkipsWhenFull() && c.waiting.length() >= spec.MaxQueued:
		return verdict{skip: fmt.Sprintf("the queue was full (max_queued: %d)", spec.MaxQueued)}
	case cause == model.BySchedule && c.waiting[cause] >= spec.MaxQueued:
		return verdict{skip: fmt.Sprintf("%d earlier slots were still queued; max_queued allows more", c.waiting[cause]), unasked: true}
	}
	return verdict{}
}

// room says how many more runs a DAG's limit allows.
func room(spec *dag.Spec, admitted []model.Run) int {
	if spec.MaxRunning == 0 {
		return math.MaxInt32
	}
	free := spec.MaxRunning
	for _, run := range admitted {
		if run.Cause != model.ByCall && !run.Yielded {
			free--
		}
	}
	return max(free, 0)
}

const aboutToStart = "about to start"

func whyInLine(spec *dag.Spec, run model.Run) string {
	switch {
	case run.Backfill != "":
		return "waiting for its turn in " + run.Backfill + ", after any other run of the DAG"
	case spec.Overlap == dag.OverlapReplace:
		return "waiting for the run before it to stop (overlap: replace)"
	}
	return fmt.Sprintf("waiting for an earlier run to end (overlap: %s, max_running: %d)", spec.Overlap, spec.MaxRunning)
}
