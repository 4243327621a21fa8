package placement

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

// A pass places attempts within one transaction. Loads are counted from attempts, so none can leak.
type pass struct {
	*Placer
	tx     *store.Tx
	fleets map[string]fleet
	loads  map[string]map[string]int // By group and worker.
	pools  map[string]*poolUse
}

type poolUse struct{ slots, inUse int }

func (pl *Placer) newPass(tx *store.Tx) *pass {
	return &pass{pl, tx, map[string]fleet{}, map[string]map[string]int{}, map[string]*poolUse{}}
}

// place moves an attempt on to Placed, or stores why not. A StepError means that it never will be.
func (p *pass) place(a *model.Attempt) error {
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
		return p.wait(a, c)
	}
	if len(c.among) > 1 {
		if c.worker, err = p.applyRoute(a, c.among); err != nil {
			return err
		}
	}
	if pool := p.pools[a.Pool]; pool != nil {
		pool.inUse++
	}
	p.loads[a.Group][c.worker]++
	a.Phase, a.Worker, a.Reason, a.DueAt = model.Placed, c.worker, "on its way to worker "+c.worker, model.At(p.tx.Now)
	if move := p.fleets[a.Group].describeMove(a); move != "" {
		a.Reason = move
		err = p.tx.LogAttempt(*a)
	}
	if err != nil {
		return err
	}
	return p.tx.SaveAttempt(*a)
}

func (p *pass) wait(a *model.Attempt, c choice) error {
	if c.line == a.Line {
		return p.tx.SetWaiting(a, c.wait)
	}
	if err := joinLine(p.tx, a, c.line); err != nil {
		return err
	}
	if c.wait == a.Reason {
		return p.tx.SaveAttempt(*a)
	}
	return p.tx.SetWaiting(a, c.wait)
}

// stillWaits reports whether place would change nothing.
func (p *pass) stillWaits(a model.Attempt) (bool, error) {
	c, err := p.consider(&a)
	if _, hopeless := model.AsFailure(err); hopeless {
		return false, nil
	}
	return c.wait == a.Reason && c.line == a.Line, err
}

// A choice is a worker or a reason to wait.
type choice struct {
	worker, wait string
	// line is where to wait, if a freed place could end the wait.
	line string
	// unstaffed says that the wait is for want of any worker that could run it.
	unstaffed bool
	// among lists the candidates, if the step's route is to pick one.
	among []route.Worker
}

func (p *pass) consider(a *model.Attempt) (choice, error) {
	if p.closing.Load() {
		return choice{wait: "the server is shutting down; it starts when the server is back"}, nil
	}
	pool, err := p.pool(a.Pool)
	if err != nil {
		return choice{}, err
	}
	if pool != nil && pool.inUse >= pool.slots {
		return choice{wait: fmt.Sprintf("pool %s is full (slots: %d)", a.Pool, pool.slots), line: poolLine(a.Pool)}, nil
	}
	workers, wait, err := p.candidates(a)
	if wait != "" || err != nil {
		return choice{wait: wait, unstaffed: true}, err
	}
	return choose(a, p.fleets[a.Group], workers), nil
}

// choose picks among the candidates of a fleet: the worker that is the attempt's own, if it has one, and else by its route.
func choose(a *model.Attempt, f fleet, workers []route.Worker) choice {
	own, whose := "", ""
	if m, follows := f.followed(a); follows {
		if own, whose = m.Name, "worker "+m.Name+", which ran the steps before it,"; m.silent() {
			return choice{wait: whose + " has not reported lately; it moves if that worker is lost"}
		}
	} else if a.Tied || slices.ContainsFunc(workers, func(w route.Worker) bool { return w.Name == a.Assigned && w.Responsive }) {
		own, whose = a.Assigned, "its worker, "+a.Assigned+","
	}
	switch i := slices.IndexFunc(workers, func(w route.Worker) bool { return w.Name == own }); {
	case i >= 0 && workers[i].Load < workers[i].Capacity:
		return choice{worker: own}
	case i >= 0:
		return choice{wait: whose + " is full", line: workerLine(a, own)}
	case own != "":
		return choice{wait: whose + " is not taking steps"}
	}
	request := route.Request{Strategy: a.Strategy, Key: a.RouteKey}
	required := route.Required(request, workers)
	if required != "" && f.awaitsReports() && !model.IsExecutor(required) { // Or it would go to whichever reports first.
		return choice{wait: f.justStarted()}
	}
	worker, wait := route.Choose(request, workers)
	if wait != "" {
		return choice{wait: wait, line: workerLine(a, required)}
	}
	return choice{worker: worker, among: workers}
}

// pool returns nil if there is no limit: `rota run` needs no pool's file. A deleted pool still limits the runs that are retried.
func (p *pass) pool(name string) (*poolUse, error) {
	if use, known := p.pools[name]; known || name == "" {
		return use, nil
	}
	live, err := p.Catalog.Newest(p.tx.Reader, dag.KindPool, name)
	if errors.Is(err, model.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	inUse, err := p.tx.PoolLoad(name)
	p.pools[name] = &poolUse{live.Pool.Slots, inUse}
	return p.pools[name], err
}

func (p *pass) candidates(a *model.Attempt) (workers []route.Worker, wait string, err error) {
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
		return nil, "", model.StepErrorf("worker %s has left, and with the strategy all no other may run its shard", a.Assigned)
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

// applyRoute applies the step's route in the light of where the step has gone before, and adds to that record.
func (p *pass) applyRoute(a *model.Attempt, workers []route.Worker) (string, error) {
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
func (p *pass) offer(a *model.Attempt) error {
	waited := *a
	err := p.place(a)
	if _, hopeless := model.AsFailure(err); hopeless { // Its workflow meets the same StepError when it asks.
		a.Phase, a.Line = model.Pending, ""
		err = p.tx.SaveAttempt(*a)
	}
	if err == nil && (a.Phase != model.Ready || a.Line != waited.Line) {
		err = passTurn(p.tx, waited)
	}
	if err != nil || a.Phase == model.Ready {
		return err
	}
	return p.tx.WakeAttempt(*a)
}
