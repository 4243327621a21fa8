package console

import (
	"cmp"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

// timelineRow is a step, with a bar for each attempt.
type timelineRow struct {
	protocol.StepView
	Spans []timeSpan
}

type timeSpan struct {
	State    model.State
	X, Width share
}

// timeline runs from the first start to the last end of the steps that it shows.
func timeline(run protocol.RunView, now time.Time) []timelineRow {
	type stretch struct {
		row      int
		state    model.State
		from, to time.Time
	}
	var stretches []stretch
	first, last := now, time.Time{}
	add := func(row int, state model.State, from, to model.Time) {
		if !from.IsZero() && state != model.Skipped {
			s := stretch{row, state, from.Time, cmp.Or(to.Time, now)}
			if stretches = append(stretches, s); s.from.Before(first) {
				first = s.from
			}
			if s.to.After(last) {
				last = s.to
			}
		}
	}
	rows := make([]timelineRow, len(run.Steps))
	for i, step := range run.Steps {
		if rows[i].StepView = step; len(step.Attempts) < 2 {
			add(i, step.State, step.StartedAt, step.EndedAt)
			continue
		}
		for _, attempt := range step.Attempts {
			add(i, attempt.State, attempt.StartedAt, attempt.EndedAt)
		}
	}
	const thinnest = 0.006
	whole := share(max(last.Sub(first), time.Millisecond))
	for _, s := range stretches {
		x, width := min(share(s.from.Sub(first))/whole, 1-thinnest), max(share(s.to.Sub(s.from))/whole, thinnest)
		rows[s.row].Spans = append(rows[s.row].Spans, timeSpan{s.state, x, width})
	}
	return rows
}
