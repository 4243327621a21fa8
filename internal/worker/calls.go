package worker

import (
	"context"
	"time"

	"github.com/rota/rota/internal/model"
)

const (
	callTimeout = 10 * time.Second
	retryPause  = 300 * time.Millisecond
)

// retryCall repeats a call until it succeeds, it is refused or ctx ends.
func retryCall(ctx context.Context, call func(context.Context) error) error {
	for {
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		err := call(callCtx)
		cancel()
		if err == nil || model.Refused(err) || !pause(ctx, retryPause) {
			return err
		}
	}
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
