package scheduler

import (
	"cmp"
	"maps"
	"time"
)

const (
	ringSlots = 60
	lookAhead = 5 * time.Second
)

type triggerRef struct{ dag, key string }

func (t triggerRef) compare(other triggerRef) int {
	return cmp.Or(cmp.Compare(t.dag, other.dag), cmp.Compare(t.key, other.key))
}

// ring holds the triggers that are due in the next few seconds. It is only a cache:
// firing reads the cursor again, so an entry that is stale, early or repeated does nothing.
type ring struct {
	slots    [ringSlots]map[triggerRef]struct{}
	overdue  map[triggerRef]struct{}
	lastTick int64
}

func (r *ring) add(trigger triggerRef, due time.Time) {
	slot := &r.overdue
	if due.Unix() > r.lastTick {
		slot = &r.slots[due.Unix()%ringSlots]
	}
	if *slot == nil {
		*slot = map[triggerRef]struct{}{}
	}
	(*slot)[trigger] = struct{}{}
}

// take empties every slot since the last tick, so a late tick loses nothing.
func (r *ring) take(now time.Time) map[triggerRef]struct{} {
	due := map[triggerRef]struct{}{}
	maps.Copy(due, r.overdue)
	r.overdue = nil
	for second := max(r.lastTick, now.Unix()-ringSlots) + 1; second <= now.Unix(); second++ {
		maps.Copy(due, r.slots[second%ringSlots])
		r.slots[second%ringSlots] = nil
	}
	r.lastTick = now.Unix()
	return due
}
