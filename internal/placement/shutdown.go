package placement

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

type workerKey struct{ group, name string }

// shutdown tracks which workers a server must still give their full terms before it stops.
type shutdown struct {
	begun atomic.Bool

	mu sync.Mutex
	// owed has the workers that run attempts on a short term, with when each last called this server.
	owed map[workerKey]time.Time
}

// GrantFullTerms gives every lease the longest term from now on, so that steps ride out the restart of this server.
func (pl *Placer) GrantFullTerms() { pl.shutdown.begun.Store(true) }

// AwaitFullTerms returns once each busy worker that calls this server has said that it has its full term, or has fallen silent.
func (pl *Placer) AwaitFullTerms() {
	for deadline := time.Now().Add(pl.LostAfter); pl.shutdown.owes() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
}

// noteCall records whether a worker that has just called would stop an attempt soon after this server had gone.
func (pl *Placer) noteCall(group, name string, atRisk bool) {
	s := &pl.shutdown
	s.mu.Lock()
	defer s.mu.Unlock()
	if atRisk && pl.leased(group) {
		s.owed[workerKey{group, name}] = time.Now()
	} else {
		delete(s.owed, workerKey{group, name})
	}
}

func (s *shutdown) owes() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.owed, func(_ workerKey, called time.Time) bool { return time.Since(called) > lateAfter })
	return len(s.owed) > 0
}
