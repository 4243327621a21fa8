package main

import (
	"context"
	"time"
)

// The names of the measurements.
const (
	chainName     = "chain of 100, ms"
	longChainName = "chain of 1,000, ms"
	fanName       = "fan-out of 500, ms"
	wideFanName   = "fan-out of 5,000, ms"
	rateName      = "one-step runs a second"
	burstName     = "200 due at once until the last step begins, ms"
	lagName       = "slot to step, p99 ms"
	startName     = "bare eager workflow start, p99 ms"
	cpuName       = "idle CPU, % of a core"
	memoryName    = "resident memory, MB"
	listName      = "six lists of runs, ms"
)

const (
	burstSize = 200
	// The rate is that of this many runs, asked for by this many clients.
	rateRuns, rateClients = 300, 32
	// A p99 is taken over this many samples in each round, and so is their slowest.
	lagSamples = 20
)

// A system does the work that is compared. Every step starts a process that runs `true`.
type system interface {
	chain(ctx context.Context, steps int) (time.Duration, error)
	fan(ctx context.Context, steps int) (time.Duration, error)
	// many returns the time from asking for the first of rateRuns runs until the last has ended.
	many(ctx context.Context) (time.Duration, error)
	// burst makes burstSize schedules due in one second, and returns the time from then until the last step began.
	burst(ctx context.Context) (time.Duration, error)
}

func timed(work func() (time.Duration, error)) func() (float64, error) {
	return func() (float64, error) {
		took, err := work()
		return millis(took), err
	}
}

func compare(ctx context.Context, label string, s system, take sampler) error {
	if _, err := s.fan(ctx, 50); err != nil { // Warms caches and connections.
		return err
	}
	for _, m := range []struct {
		name    string
		measure func() (float64, error)
	}{
		{chainName, timed(func() (time.Duration, error) { return s.chain(ctx, 100) })},
		{fanName, timed(func() (time.Duration, error) { return s.fan(ctx, 500) })},
		{rateName, func() (float64, error) { took, err := s.many(ctx); return rateRuns / took.Seconds(), err }},
		{burstName, timed(func() (time.Duration, error) { return s.burst(ctx) })},
	} {
		if err := take(label+": "+m.name, m.measure); err != nil {
			return err
		}
	}
	return nil
}
