package protocol

import "github.com/rota/rota/internal/model"

// WorkerView is a worker and how it is doing.
type WorkerView struct {
	model.Worker
	GroupTitle string       `json:"group_title,omitempty"`
	Health     model.Health `json:"health"`
	Load       int          `json:"load" doc:"How many attempts it holds."`
}

// PoolView is a pool and its use.
type PoolView struct {
	model.Listing
	Slots   int `json:"slots"`
	InUse   int `json:"in_use"`
	Waiting int `json:"waiting"`
}

// WorkerAction is what a person can do to a worker.
type WorkerAction string

// A disabled worker gets no steps until it is enabled, even if it restarts. A drained one finishes its steps and exits.
// One that is declared dead loses its attempts at once, with no wait for their leases.
const (
	Disable     WorkerAction = "disable"
	Enable      WorkerAction = "enable"
	Drain       WorkerAction = "drain"
	DeclareDead WorkerAction = "declare-dead"
)
