package xxljob

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

// probeAfter is how old the last answer of a fixed address may be.
const probeAfter = 10 * time.Second

// A group is one that is open to executors.
type group struct {
	name string
	dag.XXLJob
}

func (a *Admin) groups(r *store.Reader) (open []group, err error) {
	listings, err := r.Listings(string(dag.KindGroup))
	for _, listing := range listings {
		if g, failure := a.group(r, listing.Name); failure == nil {
			open = append(open, g)
		} else if !model.Refused(failure) {
			return nil, failure
		}
	}
	return open, err
}

func (a *Admin) group(r *store.Reader, name string) (group, error) {
	live, err := a.runs.Catalog.Live(r, dag.KindGroup, name)
	if err != nil {
		return group{}, err
	}
	if live.Group.XXLJob == nil {
		return group{}, model.Refuse(model.ErrNotFound, "group %s is not open to executors", name)
	}
	return group{name, *live.Group.XXLJob}, nil
}

// token is a refusal while the group's secret is missing.
func (a *Admin) token(r *store.Reader, g group) (string, error) {
	token, err := a.runs.Fill(r, g.Token, g.name)
	if err == nil && token == "" {
		err = model.Refuse(model.ErrInvalid, "its access token is empty")
	}
	return token, err
}

// proof is what a registration leaves of its token. Without it, an address that had joined with a leaked token would be sent the next one.
func (a *Admin) proof(token string) string {
	return hex.EncodeToString(a.runs.Vault.Derive("executor token " + token))
}

// executorOf is the only way from a submission to a token, which it gives only for an address that the group still has.
func (a *Admin) executorOf(r *store.Reader, d model.Submission) (executor, error) {
	g, err := a.group(r, d.Group)
	if err != nil {
		return executor{}, err
	}
	token, err := a.token(r, g)
	if err != nil {
		return executor{}, err
	}
	w, _, err := r.Worker(d.Group, d.Worker)
	registered := len(g.Addresses) == 0 && w.Instance == a.proof(token)
	if err == nil && !registered && !slices.Contains(g.Addresses, d.Address) {
		return executor{}, model.Refuse(model.ErrNotFound, "it is not among the group's addresses, and has not registered with its present token")
	}
	dialect := d.Dialect
	if w.Address == d.Address && (w.Dialect == model.Dialect35) != (dialect == model.Dialect35) { // It has been upgraded, or rolled back.
		dialect = w.Dialect
	}
	return executor{d.Address, dialect, g.App, token}, err
}

// probeAll calls the executors that do not register, and those that could not be reached.
func (a *Admin) probeAll(ctx context.Context) error {
	r := a.runs.Store.Read(ctx)
	groups, failure := a.groups(r)
	var probes errgroup.Group
	probes.SetLimit(64)
	for _, g := range groups {
		token, err := a.token(r, g)
		var workers []model.Worker
		if err == nil {
			workers, err = r.WorkersOf(g.name)
		}
		if err == nil {
			err = a.retire(ctx, g, workers)
		}
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("group %s: %w", g.name, err))
			continue
		}
		for _, w := range dueForProbe(g, a.proof(token), workers, r.Now) {
			probes.Go(func() error { return a.probe(ctx, w, executor{address: w.Address, app: g.App, token: token}) })
		}
	}
	return errors.Join(failure, probes.Wait())
}

// retire marks the executors that an edit has taken out of their group as stopped, or they would be reported lost.
func (a *Admin) retire(ctx context.Context, g group, workers []model.Worker) (err error) {
	for _, w := range workers {
		if model.IsExecutor(w.Name) && !w.Stopped && w.Name != model.ExecutorName(w.Address, g.Addresses) {
			err = errors.Join(err, a.runs.Store.Update(ctx, func(tx *store.Tx) error {
				return a.runs.Placer.SeeExecutor(tx, w.Group, w.Name, w.Address, func(w *model.Worker, _ bool) { w.Stopped = true })
			}))
		}
	}
	return err
}

func dueForProbe(g group, proof string, workers []model.Worker, now time.Time) (due []model.Worker) {
	byName := map[string]model.Worker{}
	for _, w := range workers {
		byName[w.Name] = w
		registered := len(g.Addresses) == 0 && w.Instance == proof
		if registered && w.Unreachable && !w.Stopped && now.Sub(w.SeenAt.Time) < model.ExecutorLostAfter {
			due = append(due, w)
		}
	}
	for _, address := range g.Addresses {
		name := model.ExecutorName(address, g.Addresses)
		if w := byName[name]; w.Unreachable || w.Stopped || w.Address != address || now.Sub(w.SeenAt.Time) >= probeAfter {
			w.Group, w.Name, w.Address = g.name, name, address
			due = append(due, w)
		}
	}
	return due
}

// probe also finds the dialect: only 3.5 refuses a call that lacks the app's name.
func (a *Admin) probe(ctx context.Context, w model.Worker, e executor) error {
	failure := e.beat(ctx)
	if isRefusal(failure) {
		e.dialect = model.Dialect35
		failure = e.beat(ctx)
	}
	if failure != nil && (w.Unreachable && !w.Stopped || ctx.Err() != nil) {
		return nil
	} else if failure != nil {
		a.runs.Log.Warn("an executor does not answer", "group", w.Group, "address", w.Address, "error", e.mask(nil).Text(failure.Error()))
	}
	fixed := w.Name != model.ExecutorName(w.Address, nil)
	return a.runs.Store.Update(ctx, func(tx *store.Tx) error {
		return a.runs.Placer.SeeExecutor(tx, w.Group, w.Name, w.Address, func(w *model.Worker, _ bool) {
			w.Stopped = w.Stopped && !fixed
			if w.Unreachable = failure != nil; w.Unreachable {
				return
			}
			if w.SeenAt = model.At(tx.Now); fixed && (e.dialect == model.Dialect35 || w.Dialect == model.Dialect35) {
				w.Dialect = e.dialect
			}
		})
	})
}
