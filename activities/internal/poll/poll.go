// Package poll paces the looks of sensors.
package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/internal/worker"
)

const (
	// DefaultEvery is the pause between looks at another machine.
	DefaultEvery = 30 * time.Second
	longestLook  = 10 * time.Minute
	// looksAtOnce is for each target, so that one which hangs holds up no other, and none is swamped by a backfill.
	looksAtOnce = 4
)

// Sight is what one look found.
type Sight struct {
	// Reason says what is still awaited. It is empty once the wait is over.
	Reason string
	// Sooner, if it is set, is when another look is worth making before the usual pause is over.
	Sooner time.Duration
}

// Until looks at a target until the wait is over. An error ends it only if it is marked with activities.NoRetry, and then
// leaves the step to its retry. Any other is shown after waiting, which says what is awaited, and the next look follows.
func Until(ctx context.Context, step *activities.Step, target, waiting string, every time.Duration, look func(context.Context) (Sight, error)) error {
	turns, leave := join(target)
	defer leave()
	for {
		sight, err := lookInTurn(ctx, turns, look)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case worker.IsFinal(err):
			return errors.New(err.Error())
		case err != nil:
			sight = Sight{Reason: fmt.Sprintf("%s; the last look failed: %v", waiting, err)}
		case sight.Reason == "":
			return nil
		}
		step.Progress("%s", sight.Reason)
		select {
		case <-ctx.Done():
		case <-time.After(min(every, cmp.Or(sight.Sooner, every))):
		}
	}
}

func lookInTurn(ctx context.Context, turns chan struct{}, look func(context.Context) (Sight, error)) (Sight, error) {
	select {
	case <-ctx.Done():
		return Sight{}, ctx.Err()
	case turns <- struct{}{}:
	}
	defer func() { <-turns }()
	ctx, cancel := context.WithTimeout(ctx, longestLook)
	defer cancel()
	sight, err := look(ctx)
	if err != nil && ctx.Err() != nil {
		return Sight{}, fmt.Errorf("it took longer than %s", longestLook)
	}
	return sight, err
}

type line struct {
	turns   chan struct{}
	sensors int
}

var (
	linesMu sync.Mutex
	lines   = map[string]*line{}
)

func join(target string) (turns chan struct{}, leave func()) {
	linesMu.Lock()
	defer linesMu.Unlock()
	l := cmp.Or(lines[target], &line{turns: make(chan struct{}, looksAtOnce)})
	lines[target] = l
	l.sensors++
	return l.turns, func() {
		linesMu.Lock()
		defer linesMu.Unlock()
		if l.sensors--; l.sensors == 0 {
			delete(lines, target)
		}
	}
}
