package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/text/excerpt"
)

// The Web UI reads summaries and details as Markdown, so whatever a user has written goes in a code span.

const (
	maxSummary   = 200 // Temporal's limit, in bytes.
	waitsShown   = 10
	stepsInBatch = 3
)

func summary(p PartRef, text string) string {
	return excerpt.Of(code(p.String())+": "+text, maxSummary)
}

// activitySummary leaves out a plain step's name, which the Web UI already shows as the activity's type.
func activitySummary(p PartRef, text string) string {
	if p.Part == model.Whole {
		return excerpt.Of(text, maxSummary)
	}
	return summary(p, text)
}

func code(text string) string {
	return "`" + strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " ") + "`"
}

func span(d time.Duration) string { return dag.Duration(d).String() }

func (b Batch) summary() string {
	var placed, ended []string
	for _, s := range b.Steps {
		placed = append(placed, s.Step)
	}
	for _, a := range b.Attempts {
		placed = append(placed, a.Step)
	}
	for _, p := range b.Ends {
		ended = append(ended, p.Step)
	}
	return excerpt.Of(strings.Join(slices.Concat(naming("record the end of", ended), naming("place", placed)), "; "), maxSummary)
}

func naming(verb string, steps []string) []string {
	if steps = slices.Compact(steps); len(steps) == 0 {
		return nil
	}
	text := verb + " `" + strings.Join(steps[:min(len(steps), stepsInBatch)], "`, `") + "`"
	if len(steps) > stepsInBatch {
		text += fmt.Sprintf(" and %d more", len(steps)-stepsInBatch)
	}
	return []string{text}
}

// showDetails keeps the Web UI's current details true. They cost the history nothing.
func (r *run) showDetails(ctx workflow.Context) {
	if r.signals.changed {
		r.signals.changed = false
		workflow.SetCurrentDetails(ctx, r.details(r.signals.sorted()))
	}
}

func (r *run) details(waiting []PartRef) string {
	var text strings.Builder
	for _, p := range waiting[:min(len(waiting), waitsShown)] {
		fmt.Fprintf(&text, "- %s: %s\n", code(p.String()), code(r.signals.waiting[p].reason))
	}
	if len(waiting) > waitsShown {
		fmt.Fprintf(&text, "- and %d more\n", len(waiting)-waitsShown)
	}
	return text.String() + "\n" + r.ConsoleLink()
}

// ConsoleLink is Markdown that leads to the run's page.
func (i Input) ConsoleLink() string { return "[Steps and logs in the console](" + i.Console + ")" }
