package model

// Blocker is what a queued run waits for, other than room.
type Blocker string

// A run that has both waits for them in this order.
const (
	BlockedByNeeds Blocker = "needs" // Other runs of its backfill: see RunNeed.
	BlockedByAfter Blocker = "after" // The DAGs under its DAG's `after`.
)

// Backfill is a set of runs for past slots, limited, held and cancelled as one.
type Backfill struct {
	ID         string `db:"id" json:"id"`
	DAG        string `db:"dag" json:"dag"`
	Downstream Names  `db:"downstream" json:"downstream,omitempty" doc:"The other DAGs that it has runs of, in order."`
	Parallel   int    `db:"parallel" json:"parallel"`
	InOrder    bool   `db:"in_order" json:"in_order"`
	HeldBy     string `db:"held_by" json:"held_by,omitempty"`
	CreatedAt  Time   `db:"created_at" json:"created_at"`

	// BusyUntil is set while a server adds or cancels its runs, some at a time. None is admitted meanwhile.
	// Once it has passed, that server is taken to have died, and another cancels the runs.
	BusyUntil Time `db:"busy_until" json:"-"`
	// Queuing is set until all its runs have been added. One backfill at a time has it, so no two plan the same slot.
	Queuing      bool   `db:"queuing" json:"-"`
	CancelReason string `db:"cancel_reason" json:"-"`
}

// DAGs lists all that it has runs of, in order.
func (b Backfill) DAGs() []string { return append([]string{b.DAG}, b.Downstream...) }

// RunNeed says that a run of a backfill starts only once another has succeeded.
type RunNeed struct {
	RunID    string `db:"run_id"`
	Needed   string `db:"needed"`
	DAG      string `db:"dag"` // That of RunID.
	Backfill string `db:"backfill"`
	Outcome  State  `db:"outcome"` // Of the needed run. Empty until that ends.
}

// Recheck asks for a DAG with `after` to look at the slots that a run bears on: a run of an upstream, or one of its own.
// With no run, it is for all its pending slots.
type Recheck struct {
	DAG   string `db:"dag"`
	ID    int64  `db:"id"`
	RunID string `db:"run_id"`
}

// PendingSlot is a slot of a DAG with `after` that waits for those DAGs. With no schedule, a date's slot is its midnight UTC.
type PendingSlot struct {
	DAG  string `db:"dag"`
	Slot Time   `db:"slot"`
	Date string `db:"date"`
	// OwedAt is when a run that counts for it last ended. Without that, it gets no new run.
	OwedAt    Time   `db:"owed_at"`
	StartedBy string `db:"started_by"`
	// CountsFrom is where the deadline counts from, if there is one.
	CountsFrom Time `db:"counts_from"`
	Alerted    bool `db:"alerted"`
	CheckAt    Time `db:"check_at"` // Zero while only a Recheck can bring news.
}

// DateCursor is how far a DAG with `after` and no schedule has got through the slots of the schedules upstream of it.
type DateCursor struct {
	DAG    string `db:"dag"`
	Passed Time   `db:"passed_at"`
	Next   Time   `db:"next_at"`
}

// SlotOfDAG names a slot at which a DAG has work under way, or to come.
type SlotOfDAG struct {
	DAG  string `db:"dag"`
	Date string `db:"date"`
	Slot Time   `db:"slot"`
}
