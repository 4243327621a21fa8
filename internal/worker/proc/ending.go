package proc

import (
	"errors"
	"syscall"
	"time"
)

// settleTime is how long a busy leftover is spared: it may be a filter that has yet to attach its pipe.
const settleTime = time.Second

// ending takes one tree from TERM to KILL.
type ending struct {
	grace     time.Duration
	flushFrom time.Time         // since when leftovers may finish their output; zero if they may not
	killAt    time.Time         // zero until the first TERM
	warned    map[identity]bool // who has had TERM
}

func newEnding(grace time.Duration) ending {
	return ending{grace: grace, warned: map[identity]bool{}}
}

func (e *ending) allowFlush(now time.Time) { e.flushFrom = now }

func (e *ending) hurry() { e.flushFrom = time.Time{} }

// advance sends the signals that are due, and reports whether there is anything left to wait for.
func (e *ending) advance(now time.Time, roots []int, view *census) (alive bool) {
	told := map[int]bool{} // groups that got TERM in this pass: a second one could cut a clean-up short
	for _, pid := range roots {
		root, ok := inspect(pid)
		switch {
		case !ok:
			alive = alive || !errors.Is(syscall.Kill(pid, 0), syscall.EPERM) // hidden from us, or just gone
		case !e.warned[root.identity] && e.isFlushing(now, root):
			alive = true
		case e.killAt.IsZero() || now.Before(e.killAt):
			alive = true
			e.warn(now, root, view, told)
		default:
			e.warn(now, root, view, told)
			alive = kill(root, view) || alive
		}
	}
	return alive
}

func (e *ending) isFlushing(now time.Time, p process) bool {
	if e.flushFrom.IsZero() {
		return false
	}
	waited := now.Sub(e.flushFrom)
	return p.busy && waited < settleTime || waited < max(e.grace, settleTime) && readsPipe(p.PID)
}

// warn sends TERM to root and its descendants, once. What they start afterwards is taken to be
// their cleaning up, and left in peace until it is orphaned or the grace is over.
func (e *ending) warn(now time.Time, root process, view *census, told map[int]bool) {
	if e.killAt.IsZero() { // even for a dead root: of a chain of quick forks we may see no other kind
		e.killAt = now.Add(e.grace)
	}
	if e.warned[root.identity] || root.dead {
		return
	}
	family := view.family(root)
	// A signal to a group also reaches a child that is being forked just now.
	signals := []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT}
	if root.group == root.PID && !told[root.group] && root.signalGroup(signals...) == nil {
		told[root.group] = true
	}
	for _, p := range family {
		if p.dead || e.warned[p.identity] {
			continue
		}
		e.warned[p.identity] = true
		if !told[p.group] {
			_ = p.signal(signals...)
		}
	}
}

// kill sends KILL to root and its descendants, and reports false if root is beyond our rights.
func kill(root process, view *census) bool {
	family := view.family(root)
	_ = root.signalGroup(syscall.SIGKILL) // no fork outruns this
	err := root.signal(syscall.SIGKILL)
	for _, p := range family[1:] {
		_ = p.signal(syscall.SIGKILL)
	}
	return !errors.Is(err, syscall.EPERM)
}
