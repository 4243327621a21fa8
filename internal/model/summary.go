package model

// RunSummary is what it takes to tell which slots a run stands for, and what became of them.
// Retention stores it as the run's tombstone.
type RunSummary struct {
	DAG          string `db:"dag"`
	Date         string `db:"date"`
	TombstoneKey string `db:"tombstone_key"` // Empty while the run exists.

	RunID         string `db:"run_id"`
	State         State  `db:"state"`
	Cause         Cause  `db:"cause"`
	TriggerKey    string `db:"trigger_key"`
	ScheduledAt   Time   `db:"scheduled_at"`
	IntervalStart Time   `db:"interval_start"`
	Params        Params `db:"params"`
	Overrides     Names  `db:"overrides"` // The parameters that were overridden by hand.
	Recency       int64  `db:"recency"`   // Of the runs for one slot, the newest has the highest.
}

// Deleted reports whether the summary is all that is left of its run.
func (s RunSummary) Deleted() bool { return s.TombstoneKey != "" }

// DeletedOutputs is what is left of the successful runs of one parameter set that retention has deleted.
type DeletedOutputs struct {
	DAG       string  `db:"dag"`
	ParamSet  string  `db:"param_set"`
	FirstSlot Time    `db:"first_slot"`
	LastSlot  Time    `db:"last_slot"`
	Outputs   Outputs `db:"outputs"` // Those of the last.

	SealedOutputs []byte `db:"sealed_outputs"`
}
