package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/scheduler/route"
)

// handOverDepth is how far down the line a freed place is offered at once. The sweep reaches the rest.
const handOverDepth = 16

// A placer gives ready attempts their workers. Loads are counted from attempts, so none can leak.
type placer struct {
	*Ledger
	tx     *store.Tx
	fleets map[string]fleet
	loads  map[string]map[string]int // By group and worker.
	pools  map[string]*poolUse
}

type poolUse struct{ slots, inUse int }

func (l *Ledger) newPlacer(tx *store.Tx) *placer {
	return &placer{l, tx, map[string]fleet{}, map[string]map[string]int{}, map[string]*poolUse{}}
}

// place moves an attempt on to Placed, or stores why not. A mistake means that it never will be.
func (p *placer) place(a *model.Attempt) error {
	c, err := p.consider(a)
	if err != nil {
		return err
	}
	if c.unstaffed && c.wait != a.Reason {
		if err := p.reportShortage(p.tx, p.fleets[a.Group], a.RunID, a.Step, c.wait); err != nil {
			return err
		}
	}
	if c.wait != "" {
		return setWaiting(p.tx, a, c.wait)
	}
	if len(c.among) > 1 {
		if c.worker, err = p.takeTurns(a, c.among); err != nil {
			return err
		}
	}
	if pool := p.pools[a.Pool]; pool != nil {
		pool.inUse++
	}
	p.loads[a.Group][c.worker]++
	a.Phase, a.Worker, a.Reason, a.DueAt = model.Placed, c.worker, "on its way to worker "+c.worker, model.At(p.tx.Now)
	return p.tx.SaveAttempt(*a)
}

// stillWaits reports whether place would change nothing.
func (p *placer) stillWaits(a model.Attempt) (bool, error) {
	c, err := p.consider(&a)
	if _, hopeless := asFailure(err); hopeless {
		return false, nil
	}
	return c.wait == a.Reason, err
}

// A choice is a worker or a reason to wait.
type choice struct {
	worker, wait string
	// unstaffed says that the wait is for want of any worker that could run it.
	unstaffed bool
	// among lists the candidates, if the step's route is to pick one.
	among []route.Worker
}

func (p *placer) consider(a *model.Attempt) (choice, error) {
	if p.closing.Load() {
		return choice{wait: "the server is shutting down; it starts when the server is back"}, nil
	}
	pool, err := p.pool(a.Pool)
	if err != nil {
		return choice{}, err
	}
	if pool != nil && pool.inUse >= pool.slots {
		return choice{wait: fmt.Sprintf("pool %s is full (slots: %d)", a.Pool, pool.slots)}, nil
	}
	workers, wait, err := p.candidates(a)
	if wait != "" || err != nil {
		return choice{wait: wait, unstaffed: true}, err
	}
	assigned := slices.IndexFunc(workers, func(w route.Worker) bool { return w.Name == a.Assigned && (w.Responsive || a.Tied) })
	switch {
	case assigned >= 0 && workers[assigned].Load < workers[assigned].Capacity:
		return choice{worker: a.Assigned}, nil
	case assigned >= 0:
		return choice{wait: "its worker, " + a.Assigned + ", is full"}, nil
	case a.Tied:
		return choice{wait: "its worker, " + a.Assigned + ", is not taking steps"}, nil
	}
	worker, wait := route.Choose(route.Request{Strategy: a.Strategy, Key: a.RouteKey}, workers)
	return choice{worker: worker, wait: wait, among: workers}, nil
}

// pool returns nil if there is no limit: an open run's version may name a pool that has since been deleted.
func (p *placer) pool(name string) (*poolUse, error) {
	if use, known := p.pools[name]; known || name == "" {
		return use, nil
	}
	live, err := p.Catalog.Live(p.tx.Reader, dag.KindPool, name)
	if errors.Is(err, model.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	inUse, err := p.tx.PoolLoad(name)
	p.pools[name] = &poolUse{live.Pool.Slots, inUse}
	return p.pools[name], err
}

func (p *placer) candidates(a *model.Attempt) (workers []route.Worker, wait string, err error) {
	f, known := p.fleets[a.Group]
	if !known {
		if f, err = p.fleet(p.tx, a.Group); err == nil {
			p.loads[a.Group], err = p.tx.Loads(a.Group)
		}
		if err != nil {
			return nil, "", err
		}
		p.fleets[a.Group] = f
	}
	if a.Tied && f.gone(a.Assigned) {
		return nil, "", mistakef("worker %s has left, and with the strategy all no other may run its shard", a.Assigned)
	}
	if err := p.checkHandler(f, a.Handler); err != nil {
		return nil, "", err
	}
	var busy map[string]int
	if a.Strategy == route.Busyover {
		busy, err = p.tx.LoadsOfStep(a.Group, a.DAG, a.Step)
	}
	able, wait := f.candidates(a.Handler)
	var inHandler map[string]int
	if err == nil && slices.ContainsFunc(able, func(m member) bool { return m.Dialect == model.DialectGo }) {
		inHandler, err = p.tx.LoadsOfHandler(a.Group, a.Handler)
	}
	for _, m := range able {
		if m.Dialect == model.DialectGo && inHandler[m.Name] > 0 { // It would mix up their results.
			m.Capacity = p.loads[a.Group][m.Name]
		}
		workers = append(workers, route.Worker{
			Name: m.Name, Load: p.loads[a.Group][m.Name], Capacity: m.Capacity, Busy: busy[m.Name] > 0,
			Responsive: m.health == model.HealthReady && m.Name != a.Avoid,
		})
	}
	return workers, wait, err
}

// takeTurns applies the step's route in the light of where the step has gone before, and adds to that record.
func (p *placer) takeTurns(a *model.Attempt, workers []route.Worker) (string, error) {
	uses, err := p.tx.RouteUses(a.DAG, a.Step)
	if err != nil {
		return "", err
	}
	request := route.Request{Strategy: a.Strategy, Key: a.RouteKey, Random: rand.Uint64()}
	counts := map[string]int64{}
	for _, use := range uses {
		request.Previous, counts[use.Worker] = use.Worker, use.Uses
		if i := slices.IndexFunc(workers, func(w route.Worker) bool { return w.Name == use.Worker }); i >= 0 {
			workers[i].Uses, workers[i].LastUsed = use.Uses, time.UnixMicro(use.Last)
		}
	}
	worker, _ := route.Choose(request, workers)
	return worker, p.tx.SaveRouteUse(model.RouteUse{DAG: a.DAG, Step: a.Step, Worker: worker, Uses: counts[worker] + 1, Last: p.tx.NewID()})
}

// offer tries to place an attempt that its workflow is not asking about, and tells the workflow if that moved it.
func (p *placer) offer(a model.Attempt) (moved bool, err error) {
	err = p.place(&a)
	if _, hopeless := asFailure(err); hopeless { // Its workflow meets the same mistake when it asks.
		a.Phase = model.Pending
		err = p.tx.SaveAttempt(a)
	}
	if err != nil || a.Phase == model.Ready {
		return false, err
	}
	return true, p.tx.WakeAttempt(a)
}

// handOver gives the place that an attempt held to the next in line, before any newcomer can take it.
func (l *Ledger) handOver(tx *store.Tx, freed model.Attempt) error {
	if freed.Phase != model.Placed && freed.Phase != model.Claimed {
		return nil
	}
	p := l.newPlacer(tx)
	if freed.Pool != "" {
		if err := p.offerDownLine(tx.ReadyInPool, freed.Pool); err != nil {
			return err
		}
	}
	return p.offerDownLine(tx.ReadyInGroup, freed.Group)
}

// offerDownLine stops at the first attempt that moves. Nearly always that is the line's first, so the rest are read only if it is not.
func (p *placer) offerDownLine(read func(name string, limit int) ([]model.Attempt, error), name string) error {
	line, err := read(name, 1)
	if err != nil || len(line) == 0 {
		return err
	}
	moved, err := p.offer(line[0])
	if moved || err != nil {
		return err
	}
	line, err = read(name, handOverDepth)
	for i := 1; i < len(line) && !moved && err == nil; i++ {
		moved, err = p.offer(line[i])
	}
	return err
}
