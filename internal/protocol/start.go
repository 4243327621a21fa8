package protocol

import "github.com/rota/rota/internal/model"

// TriggerRequest asks for a run outside the schedule.
type TriggerRequest struct {
	Params model.Params `json:"params,omitempty"`
	Date   string       `json:"date,omitempty" example:"2027-01-31" doc:"Run for that day's first slot, not for now."`
}

// MaxPayload is the most bytes in an event's payload.
const MaxPayload = 1 << 20

// Published is what an event set off.
type Published struct {
	Repeated bool        `json:"repeated" doc:"The key was known, and the runs are those of the first time."`
	Runs     []model.Run `json:"runs"`
}

// BackfillRequest asks for runs of the slots from one date to another, both included.
type BackfillRequest struct {
	From     string       `json:"from" example:"2027-01-01"`
	To       string       `json:"to" example:"2027-01-31"`
	Params   model.Params `json:"params,omitempty"`
	Parallel int          `json:"parallel,omitempty" minimum:"0" doc:"The most runs at once, within the DAG's own limit. The default is 1."`
	InOrder  bool         `json:"in_order,omitempty" doc:"Start each run only when the one before has succeeded."`
	Rerun    bool         `json:"rerun,omitempty" doc:"Also run the slots that have succeeded."`
}

// BackfillSlot is one slot of a backfill.
type BackfillSlot struct {
	At         model.Time `json:"at"`
	Date       string     `json:"date"`
	PassedOver string     `json:"passed_over,omitempty" doc:"Why it gets no run."`

	// Run is what the scheduler would insert for it.
	Run model.Run `json:"-"`
}

// BackfillStarted is the plan of a backfill, and the backfill itself if it has any runs.
type BackfillStarted struct {
	ID    string         `json:"id,omitempty"`
	Slots []BackfillSlot `json:"slots"`
}

// Runs counts the slots that get a run.
func (b BackfillStarted) Runs() (n int) {
	for _, slot := range b.Slots {
		if slot.PassedOver == "" {
			n++
		}
	}
	return n
}

// BackfillView is a backfill and how far it has got.
type BackfillView struct {
	model.Backfill
	States map[model.State]int `json:"states" doc:"How many of its runs are in each state."`
}
