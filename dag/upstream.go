package dag

// Upstream lists the steps that come, however indirectly, before a step. Each comes after those that it needs.
func (s *Spec) Upstream(step *Step) (before []*Step) {
	seen := map[string]bool{}
	var visit func(*Step)
	visit = func(step *Step) {
		for _, name := range step.Needs {
			if !seen[name] {
				seen[name] = true
				visit(s.Step(name))
				before = append(before, s.Step(name))
			}
		}
	}
	visit(step)
	return before
}

// ReadsToRun is Reads less what only the step's if reads.
func (s *Step) ReadsToRun() Reads {
	unconditional := *s
	unconditional.If = ""
	return unconditional.findReads()
}
