// Package loop runs a background pass again and again.
package loop

import (
	"context"
	"log/slog"
	"time"
)

// Waker asks for a pass now. Calls of Wake that come before the pass starts count as one.
type Waker chan struct{}

// NewWaker returns one that has asked for nothing yet.
func NewWaker() Waker { return make(Waker, 1) }

// Wake never blocks.
func (w Waker) Wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Loop describes when a pass runs.
type Loop struct {
	// Doing completes "cannot ..." in the log.
	Doing string
	Every time.Duration
	Waker Waker // May be nil.
	Log   *slog.Logger
	// Pause, if set, can put off the next pass by up to ten intervals when the last had much to read. A Wake still gets one at once.
	Pause func() time.Duration
}

// Run makes a pass at once, and then at each Wake and each interval, until ctx ends.
// A failure is logged when it begins or changes, not at every pass.
func (l Loop) Run(ctx context.Context, pass func(context.Context) error) {
	ticker := time.NewTicker(l.Every)
	defer ticker.Stop()
	var failure string
	for {
		err := pass(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && err.Error() != failure:
			failure = err.Error()
			l.Log.Error("cannot "+l.Doing+"; will keep trying", "error", err)
		case err == nil && failure != "":
			failure = ""
			l.Log.Info("can " + l.Doing + " again")
		}
		if l.Pause != nil {
			ticker.Reset(min(max(l.Pause(), l.Every), 10*l.Every))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-l.Waker:
		}
	}
}
