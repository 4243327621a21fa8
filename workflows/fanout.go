package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
)

// fanOut runs a step's shards or items, a window at a time. One that fails does not stop the others.
func (r *run) fanOut(ctx workflow.Context, whole part, fan FanOut) model.State {
	open, failed := 0, fan.Failed
	// The first part takes the step's own place, so every open step makes headway.
	hasRoom := func() bool {
		return open == 0 || open < cmp.Or(fan.MaxParallel, maxOpen) && r.graph.open < maxOpenForParts
	}
	end := func(state model.State) {
		failed = failed || state != model.Succeeded
		if open--; open > 0 {
			r.graph.open--
		}
		r.startSteps()
	}
	for i, index := range fan.Parts {
		if i >= fan.Open {
			if _ = workflow.Await(ctx, func() bool { return r.stopping || hasRoom() }); r.stopping {
				break
			}
		}
		if open++; open > 1 {
			r.graph.open++
		}
		p := whole
		p.Part = index
		r.batch.place(AttemptRequest{PartRef: p.PartRef}, func(a Attempt) { r.startPart(p, a, end) })
	}
	_ = workflow.Await(ctx, func() bool { return open == 0 })

	r.batch.end(whole.PartRef)
	if failed {
		return model.Failed
	}
	return model.Succeeded
}
