// Package route decides which worker takes a step, and which takes each shard.
// Its functions are pure: the caller keeps all state and supplies the randomness.
package route

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Strategy names. RoundRobin and ConsistentHash serve both Choose and Assign.
const (
	First          = "first"
	Last           = "last"
	RoundRobin     = "round_robin"
	Random         = "random"
	ConsistentHash = "consistent_hash"
	LeastFrequent  = "least_frequent"
	LeastRecent    = "least_recent"
	Failover       = "failover"
	Busyover       = "busyover"
	LeastLoaded    = "least_loaded"

	Average = "average"
	All     = "all"
)

// Strategies lists the strategies that Choose knows.
var Strategies = []string{
	First, Last, RoundRobin, Random, ConsistentHash,
	LeastFrequent, LeastRecent, Failover, Busyover, LeastLoaded,
}

// maxCatchUp is the widest gap in uses that LeastFrequent tries to close.
const maxCatchUp = 10

// Worker is a live worker that could run the step being routed.
type Worker struct {
	Name string
	// Load is how many attempts it holds, and Capacity how many it may.
	Load, Capacity int
	// Uses and LastUsed count only this DAG step, and are zero if it never ran there.
	Uses     int64
	LastUsed time.Time
	// Busy says that it is running an attempt of this DAG step now.
	Busy bool
	// Responsive says that its heartbeat is fresh, and that it has not just
	// lost this task or failed to take it.
	Responsive bool
}

func (w Worker) full() bool { return w.Load >= w.Capacity }

// Request describes one attempt that needs a worker.
type Request struct {
	// Strategy is one of Strategies; anything else means LeastLoaded.
	Strategy string
	// Key is what ConsistentHash hashes.
	Key string
	// Previous is the worker last chosen for this DAG step. It need not be live.
	Previous string
	// Random is the caller's random number, for the Random strategy.
	Random uint64
}

// Choose returns the name of the worker to use, or else a reason to wait.
// The order of workers does not matter, and the slice is not changed.
//
// Unresponsive workers count only when there are no others. A full worker is
// never chosen: First, Last and ConsistentHash wait for it, the rest pass over it.
func Choose(req Request, workers []Worker) (name, wait string) {
	if len(workers) == 0 {
		return "", "no live worker can run this step"
	}
	pool := candidates(workers)
	if w, ok := pinned(req, pool); ok {
		if w.full() {
			return "", fmt.Sprintf("route %s needs worker %s, which is full (%d of %d in use)",
				req.Strategy, w.Name, w.Load, w.Capacity)
		}
		return w.Name, ""
	}

	everyWorker := "every worker"
	if len(pool) < len(workers) {
		everyWorker = "every responsive worker"
	}
	free := slices.DeleteFunc(pool, Worker.full)
	if len(free) == 0 {
		return "", everyWorker + " is full"
	}
	if req.Strategy == Busyover {
		free = slices.DeleteFunc(free, func(w Worker) bool { return w.Busy })
		if len(free) == 0 {
			return "", everyWorker + " is already running this step, or is full"
		}
	}
	return pick(req, free).Name, ""
}

// Required returns the one worker that Choose waits for, or "" if any will do. There must be a worker.
func Required(req Request, workers []Worker) string {
	w, _ := pinned(req, candidates(workers))
	return w.Name
}

// candidates returns a copy of the workers worth considering, sorted by name.
func candidates(workers []Worker) []Worker {
	pool := slices.Clone(workers)
	if slices.ContainsFunc(pool, func(w Worker) bool { return w.Responsive }) {
		pool = slices.DeleteFunc(pool, func(w Worker) bool { return !w.Responsive })
	}
	slices.SortFunc(pool, func(a, b Worker) int { return cmp.Compare(a.Name, b.Name) })
	return pool
}

// pinned returns the worker that the strategy requires, if it is of that kind.
func pinned(req Request, pool []Worker) (Worker, bool) {
	switch req.Strategy {
	case First:
		return pool[0], true
	case Last:
		return pool[len(pool)-1], true
	case ConsistentHash:
		return slices.MaxFunc(pool, func(a, b Worker) int { return compareAffinity(req.Key, a.Name, b.Name) }), true
	}
	return Worker{}, false
}

// pick chooses among workers that all have room. Ties go to the first by name.
func pick(req Request, free []Worker) Worker {
	switch req.Strategy {
	case Failover, Busyover:
		return free[0]
	case RoundRobin:
		next := slices.IndexFunc(free, func(w Worker) bool { return w.Name > req.Previous })
		return free[max(next, 0)]
	case Random:
		return free[req.Random%uint64(len(free))]
	case LeastRecent:
		return slices.MinFunc(free, byLastUse)
	case LeastFrequent:
		return leastFrequent(free)
	default:
		return slices.MinFunc(free, byLoad)
	}
}

// leastFrequent evens out small differences only. A worker far behind is new or
// was away, and would get every run until it caught up, so then all take turns.
func leastFrequent(free []Worker) Worker {
	least, most := slices.MinFunc(free, byUses), slices.MaxFunc(free, byUses)
	if most.Uses-least.Uses > maxCatchUp {
		return slices.MinFunc(free, byLastUse)
	}
	return least
}

func byUses(a, b Worker) int {
	return cmp.Or(cmp.Compare(a.Uses, b.Uses), a.LastUsed.Compare(b.LastUsed))
}

func byLastUse(a, b Worker) int {
	return cmp.Or(a.LastUsed.Compare(b.LastUsed), cmp.Compare(a.Uses, b.Uses))
}

// byLoad compares the share of capacity in use. Equals take turns, or an idle
// fleet would send everything to one worker.
func byLoad(a, b Worker) int {
	share := func(w Worker) float64 { return float64(w.Load) / float64(w.Capacity) }
	return cmp.Or(cmp.Compare(share(a), share(b)), byLastUse(a, b))
}
