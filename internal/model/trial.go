package model

// Trial says what `rota run` leaves out. The zero Trial runs everything.
type Trial struct {
	DAG string
	// Step, if set, is the only one of the DAG that runs.
	Step string
	// Given has outputs for the DAG's steps that do not run: one set, or one for each item or shard.
	Given map[string][]Outputs
	// SkipWaits lets every wait succeed at once, in whichever DAG.
	SkipWaits bool
}

// OneStep reports whether a run of a DAG is for one step alone.
func (t Trial) OneStep(dag string) bool { return t.Step != "" && t.DAG == dag }

// StoodIn is the reason of a step that a trial leaves out and has outputs for. Its files come with the project's.
const StoodIn = "not run: its outputs are given, or from an earlier run"
