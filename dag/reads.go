package dag

import (
	"maps"
	"slices"

	"github.com/rota/rota/dag/internal/expression"
)

// Reads names what some templates need in their Scope. The lists are sorted.
type Reads struct {
	Steps, Secrets     []string
	LastOutputs, Event bool
	// Outputs names those that are read of each step. An empty name stands for all of them.
	Outputs map[string][]string
}

// Reads returns what the step's templates read, its if included.
func (s *Step) Reads() Reads { return s.reads() }

func (s *Step) findReads() Reads {
	templates := slices.AppendSeq([]Template{s.Dir, s.Route.Key}, maps.Values(s.Env))
	templates = append(templates, s.Produces...)
	if condition, err := s.If.condition(); err == nil {
		templates = append(templates, Template(opening+condition.code+" "+closing))
	}
	for _, tree := range []Tree{s.With, s.ForEach} {
		walk(placeOf(tree.root), func(p place) { templates = append(templates, Template(p.value.text)) })
	}
	if s.Shards != nil {
		templates = append(templates, s.Shards.Strategy)
	}
	if s.Call != nil {
		templates = slices.AppendSeq(templates, maps.Values(s.Call.Params))
	}
	if s.Wait != nil {
		templates = append(templates, s.Wait.Until, s.Wait.Key, s.Wait.Date)
		walk(placeOf(s.Wait.Input().root), func(p place) { templates = append(templates, Template(p.value.text)) })
	}
	if s.Approve != nil {
		templates = append(templates, s.Approve.Message)
	}
	return readsOf(templates)
}

// ClosingReads returns what the DAG's outputs and its children's parameters read.
func (s *Spec) ClosingReads() Reads {
	templates := slices.Collect(maps.Values(s.Outputs))
	for _, child := range s.Children {
		templates = slices.AppendSeq(templates, maps.Values(child.Params))
	}
	return readsOf(templates)
}

// readsOf passes over errors, which Parse has ruled out and evaluation would report.
func readsOf(templates []Template) Reads {
	var reads Reads
	for _, template := range templates {
		pieces, _ := template.split()
		for _, piece := range pieces {
			if !piece.isCode {
				continue
			}
			if program, err := piece.compile(); err == nil {
				reads.add(program.Reads)
			}
		}
	}
	slices.Sort(reads.Steps)
	slices.Sort(reads.Secrets)
	reads.Steps, reads.Secrets = slices.Compact(reads.Steps), slices.Compact(reads.Secrets)
	for step, names := range reads.Outputs {
		slices.Sort(names)
		reads.Outputs[step] = slices.Compact(names)
	}
	return reads
}

func (r *Reads) add(paths []expression.Path) {
	for _, path := range paths {
		switch path.Root {
		case "steps":
			r.Steps = append(r.Steps, path.Key(0))
			if path.Key(1) != "state" {
				r.addOutput(path.Key(0), path.Key(2))
			}
		case "secrets":
			r.Secrets = append(r.Secrets, path.Key(0))
		case "event":
			r.Event = true
		case "run":
			r.LastOutputs = r.LastOutputs || len(path.Keys) == 0 || path.Key(0) == "last_outputs"
		}
	}
}

func (r *Reads) addOutput(step, name string) {
	if r.Outputs == nil {
		r.Outputs = map[string][]string{}
	}
	r.Outputs[step] = append(r.Outputs[step], name)
}
