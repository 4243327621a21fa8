package runs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// Nested for_each and call multiply, so the runs below one root are limited. Only an item waits, and only while another
// item of its step is under way. That one can end whatever else waits, and its end wakes the next: so nothing deadlocks,
// and no wakeup depends on another run's transaction. The count may be a moment old, which lets a few more through.

// DefaultMaxCalled is as many as one run can call at once by itself.
const DefaultMaxCalled = 1000

func (s *Service) maxCalled() int { return cmp.Or(s.MaxCalled, DefaultMaxCalled) }

// isNestedCall relies on call being the only kind of step with items that takes no worker.
func (rt *runTx) isNestedCall(a *model.Attempt) bool {
	return rt.run.CallRoot != "" && a.Fanned && a.Handler == ""
}

// awaitRoom reports whether a pending attempt has to wait before it calls, and stores why.
func (rt *runTx) awaitRoom(a *model.Attempt) (waits bool, err error) {
	if !rt.isNestedCall(a) {
		return false, nil
	}
	root := rt.run.CallRoot
	if open, err := rt.tx.CountCalled(root); err != nil || open < rt.maxCalled() {
		return false, err
	}
	if underWay, err := rt.tx.StepHasParked(a.RunID, a.Step); err != nil || !underWay {
		return false, err
	}
	a.Topic = model.RoomTopic(root)
	reason := fmt.Sprintf("waiting for a called run to end: run %s has %d open below it, the most at once (--max-called)", root, rt.maxCalled())
	if a.Reason == reason {
		return true, rt.tx.SaveAttempt(*a)
	}
	return true, rt.tx.SetWaiting(a, reason)
}

// handOverRoom is for an attempt that has ended.
func (rt *runTx) handOverRoom(a *model.Attempt) error {
	if !rt.isNestedCall(a) || rt.stopping() {
		return nil
	}
	return rt.wakeCalls(a.Step, 1)
}

// wakeCalls changes the topic of those that it wakes, so that the next to end wakes another.
func (rt *runTx) wakeCalls(step string, most int) error {
	waiting, err := rt.tx.StepAwaitingRoom(model.RoomTopic(rt.run.CallRoot), rt.run.ID, step, most)
	for i := 0; i < len(waiting) && err == nil; i++ {
		waiting[i].Topic = model.RoomGivenTopic(rt.run.CallRoot)
		if err = rt.tx.SaveAttempt(waiting[i]); err == nil {
			err = rt.tx.WakeAttempt(waiting[i])
		}
	}
	return err
}

// shareRoom gives the room that one step no longer needs to the items of others, oldest first.
func (s *Service) shareRoom(ctx context.Context) error {
	for topic := ""; ; {
		var found bool
		var err error
		if topic, found, err = s.Store.Read(ctx).NextRoomTopic(topic); err != nil || !found {
			return err
		}
		if err := s.shareRoomOf(ctx, topic); err != nil {
			return err
		}
	}
}

func (s *Service) shareRoomOf(ctx context.Context, topic string) error {
	r, root := s.Store.Read(ctx), strings.TrimPrefix(topic, model.RoomTopic(""))
	given, err := r.CountGivenRoom(root)
	if err != nil {
		return err
	}
	open, err := r.CountCalled(root)
	room := s.maxCalled() - open - given
	if err != nil || room <= 0 {
		return err
	}
	waiting, err := r.AwaitingRoom(topic, room)
	type stepOfRun struct {
		run  model.RunRef
		step string
	}
	shares := map[stepOfRun]int{}
	for _, a := range waiting {
		shares[stepOfRun{a.Ref(), a.Step}]++
	}
	for of, share := range shares {
		err = cmp.Or(err, s.Store.Update(ctx, func(tx *store.Tx) error {
			rt, err := s.openLive(tx, of.run)
			if rt == nil || err != nil {
				return err
			}
			return rt.wakeCalls(of.step, share)
		}))
	}
	return err
}
