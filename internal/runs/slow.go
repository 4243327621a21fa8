package runs

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
)

const (
	// Expressions are evaluated beside the transaction that needs them, which waits this long for all of them together.
	// After that it is undone, so that it holds no lock meanwhile, and is run again when the answer is there.
	evaluationPatience = 50 * time.Millisecond
	// keepEvaluations outlasts the pause before a worker or a workflow that has stopped waiting asks again.
	keepEvaluations = time.Minute
	// An evaluation that takes this long is logged.
	slowEvaluation = time.Second
)

// An evaluationKey names a template within a generation, and whatever it reads that can differ there.
type evaluationKey struct {
	run          model.RunRef
	subject, key string
}

type evaluation struct {
	done     chan struct{}
	value    model.Value
	computed []model.Value
	loaded   stepResult // In place of a value, where it loads the outputs of a fan-out.
	err      error
	// dropAt is set once the evaluation that it was kept for has ended.
	dropAt time.Time
}

type evaluations map[evaluationKey]*evaluation

// keptEvaluations holds those of the transactions that have been undone to wait.
type keptEvaluations struct {
	mu    sync.Mutex
	byKey evaluations
}

func (k *keptEvaluations) change(fn func(evaluations)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	fn(k.byKey)
}

// keep holds some until a while after the one that is awaited has ended.
func (k *keptEvaluations) keep(some evaluations, awaited *evaluation) {
	dropAt := func(at time.Time) {
		k.change(func(kept evaluations) {
			for _, e := range some {
				e.dropAt = at
			}
		})
	}
	dropAt(time.Time{})
	k.change(func(kept evaluations) { maps.Copy(kept, some) })
	go func() {
		<-awaited.done
		dropAt(time.Now().Add(keepEvaluations))
	}()
}

func (k *keptEvaluations) drop(some evaluations) {
	k.change(func(kept evaluations) {
		for key := range some {
			delete(kept, key)
		}
	})
}

func (k *keptEvaluations) dropExpired() {
	k.change(func(kept evaluations) {
		maps.DeleteFunc(kept, func(_ evaluationKey, e *evaluation) bool { return !e.dropAt.IsZero() && time.Now().After(e.dropAt) })
	})
}

// evaluate returns an evaluation that has ended, or an error that has the transaction wait for it.
func (rt *runTx) evaluate(key evaluationKey, fill func(*evaluation)) (e *evaluation, err error) {
	if rt.kept.change(func(kept evaluations) { e = kept[key] }); e == nil {
		e = &evaluation{done: make(chan struct{})}
		go rt.fill(key, e, fill)
	}
	if rt.evaluated == nil {
		rt.evaluated = evaluations{}
		rt.tx.AfterCommit(func() { rt.kept.drop(rt.evaluated) })
	}
	rt.evaluated[key] = e
	began := time.Now()
	select {
	case <-e.done:
	case <-time.After(evaluationPatience - rt.waited):
	}
	rt.waited += time.Since(began)
	select {
	case <-e.done:
		return e, nil
	default:
		rt.kept.keep(rt.evaluated, e)
		return nil, store.NotYet{Until: e.done}
	}
}

func (s *Service) fill(key evaluationKey, e *evaluation, fill func(*evaluation)) {
	began := time.Now()
	defer func() {
		if cause := recover(); cause != nil {
			e.err = model.StepError{Err: fmt.Errorf("%s: %v", key.key, cause)}
		}
		close(e.done)
		if took := time.Since(began); took > slowEvaluation {
			s.Log.Warn("an expression is slow to evaluate, and its step waits for it", "run", key.run.Run, "key", key.key, "seconds", took.Round(time.Millisecond).Seconds())
		}
	}()
	fill(e)
}
