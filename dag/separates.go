package dag

import (
	"fmt"
	"maps"
	"slices"
)

// ReadsLastOutputs reports whether a run may read what an earlier one has declared as its outputs.
func (s *Spec) ReadsLastOutputs() bool {
	return len(s.Outputs) > 0 && (s.ClosingReads().LastOutputs || slices.ContainsFunc(s.Steps, func(step *Step) bool { return step.Reads().LastOutputs }))
}

// NonDefault gives those of a run's parameters that differ from their defaults, or have none.
func (s *Spec) NonDefault(params map[string]string) map[string]string {
	given := maps.Clone(params)
	maps.DeleteFunc(given, func(name, value string) bool {
		fallback := s.Params[name].Default
		return fallback != nil && *fallback == value
	})
	return given
}

// SeparatesChoices completes a sentence that asks for a parameter's `separates`.
const SeparatesChoices = "`separates: true` if each value has outputs of its own (a table), or `separates: false` if all share them (a mode, today's file name)"

// Warnings lists what is valid, but will fail a run one day.
func (d *Definition) Warnings() (warnings Faults) {
	if d.DAG == nil || !d.DAG.ReadsLastOutputs() {
		return nil
	}
	for name, param := range d.DAG.Params {
		if param.Separates == nil {
			message := fmt.Sprintf("warning: a step that reads run.last_outputs will fail when the parameter %q has a new value: give it %s", name, SeparatesChoices)
			warnings = append(warnings, d.faultAt(placeOf(d.root).at("params", name).keyPosition(), message))
		}
	}
	warnings.sort()
	return warnings
}
