package dag

import "slices"

// ReadsOutput reports whether any template of the DAG may read an output of a step.
func (s *Spec) ReadsOutput(step, name string) bool {
	includes := func(reads Reads) bool {
		return slices.ContainsFunc(reads.Outputs[step], func(read string) bool { return read == name || read == "" })
	}
	return includes(s.ClosingReads()) || slices.ContainsFunc(s.Steps, func(other *Step) bool { return includes(other.Reads()) })
}
