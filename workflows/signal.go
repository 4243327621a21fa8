package workflows

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/rota/rota/internal/model"
)

// signals hands each signal to the parts that it names. Its name says what has happened, for the Web UI's sake:
// a part always looks in the store, so one that comes twice or late does no harm.
type signals struct {
	channels []workflow.ReceiveChannel
	waiting  map[PartRef]waiter
	// early has the parts that were signalled after they last asked the store, and before they began to wait.
	early   map[PartRef]bool
	changed bool
}

type waiter struct {
	reason string
	wake   func()
}

func newSignals(ctx workflow.Context) *signals {
	s := &signals{waiting: map[PartRef]waiter{}, early: map[PartRef]bool{}, changed: true}
	for _, kind := range model.WaitKinds {
		s.channels = append(s.channels, workflow.GetSignalChannel(ctx, string(kind)))
	}
	return s
}

// onSignal calls wake once, when a signal names the part or the run begins to stop. a is what the store last said of it.
func (r *run) onSignal(p PartRef, a Attempt, wake func()) {
	if r.signals.early[p] || r.stopping && !a.Stopping {
		wake()
		return
	}
	r.signals.waiting[p], r.signals.changed = waiter{a.Reason, wake}, true
}

// awaitSignal blocks until onSignal would wake the part, and reports false if d passes first.
func (r *run) awaitSignal(ctx workflow.Context, p part, a Attempt, d time.Duration, what string) (signalled bool) {
	if r.onSignal(p.PartRef, a, func() { signalled = true }); signalled {
		return true
	}
	inTime := awaitOrTimer(ctx, func() bool { return signalled }, d, summary(p.PartRef, what))
	r.signals.stopWaiting(p.PartRef)
	return inTime
}

// awaitOrTimer is workflow.AwaitWithTimeout with a timer that has a summary, and is not left pending.
func awaitOrTimer(ctx workflow.Context, done func() bool, d time.Duration, summary string) (inTime bool) {
	timerCtx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	timer := newTimer(timerCtx, d, summary)
	_ = workflow.Await(ctx, func() bool { return done() || timer.IsReady() })
	return !timer.IsReady()
}

func newTimer(ctx workflow.Context, d time.Duration, summary string) workflow.Future {
	return workflow.NewTimerWithOptions(ctx, d, workflow.TimerOptions{Summary: summary})
}

func (s *signals) pending() bool {
	return slices.ContainsFunc(s.channels, func(c workflow.ReceiveChannel) bool { return c.Len() > 0 })
}

func (s *signals) deliver() {
	for _, channel := range s.channels {
		for parts := []PartRef(nil); channel.ReceiveAsync(&parts); parts = nil {
			for _, p := range parts {
				s.wake(p)
			}
		}
	}
}

func (s *signals) deliverToAll() {
	for _, p := range s.sorted() {
		s.wake(p)
	}
}

func (s *signals) wake(p PartRef) {
	w, waits := s.waiting[p]
	if !waits {
		s.early[p] = true
		return
	}
	s.stopWaiting(p)
	w.wake()
}

func (s *signals) stopWaiting(p PartRef) {
	delete(s.waiting, p)
	s.changed = true
}

// forget drops the signals that came before a part asks the store, whose answer covers them.
func (s *signals) forget(p PartRef) { delete(s.early, p) }

func (s *signals) sorted() []PartRef {
	return slices.SortedFunc(maps.Keys(s.waiting), func(a, b PartRef) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Part, b.Part))
	})
}
