package main

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
	"github.com/rota/rota/internal/protocol/client"
)

const oneStep = "steps: {a: {run: 'true'}}"

// apply gives each of count DAGs, named by a prefix and a number, the same text.
func (r *rota) apply(ctx context.Context, prefix string, count int, source string) error {
	files := make([]protocol.File, count)
	for i := range files {
		files[i] = protocol.File{Path: fmt.Sprintf("%s/%s%d.yaml", r.dir, prefix, i), Source: "defaults: {group: " + r.group + "}\n" + source}
	}
	for piece := range slices.Chunk(files, 2000) {
		applied, err := client.Post[protocol.Applied](ctx, r.api, "/definitions", protocol.ApplyRequest{Files: piece})
		if err == nil && len(applied.Faults) > 0 {
			err = applied.Faults
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// execute returns when the run ended, by the server's record.
func (r *rota) execute(ctx context.Context, name string) (time.Time, error) {
	run, err := client.Post[model.Run](ctx, r.api, client.Path("dags", name, "runs"), nil)
	for err == nil && !run.State.Ended() {
		run, err = client.Get[model.Run](ctx, r.api, client.Path("runs", run.ID, "end"), nil)
	}
	if err == nil && run.State != model.Succeeded {
		err = fmt.Errorf("run %s %s: %s", run.ID, run.State.Verb(), run.Reason)
	}
	return run.EndedAt.Time, err
}

func (r *rota) timeRun(ctx context.Context, source string) (time.Duration, error) {
	if err := r.apply(ctx, "timed", 1, source); err != nil {
		return 0, err
	}
	began := time.Now()
	ended, err := r.execute(ctx, "timed0")
	return ended.Sub(began), err
}

func (r *rota) chain(ctx context.Context, steps int) (time.Duration, error) {
	var source strings.Builder
	source.WriteString("steps:\n  s0: {run: 'true'}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&source, "  s%d: {needs: s%d, run: 'true'}\n", i, i-1)
	}
	return r.timeRun(ctx, source.String())
}

func (r *rota) fan(ctx context.Context, steps int) (time.Duration, error) {
	return r.timeRun(ctx, fmt.Sprintf("steps: {a: {for_each: '${{ 1..%d }}', run: 'true'}}", steps))
}

func (r *rota) many(ctx context.Context) (time.Duration, error) {
	if err := r.apply(ctx, "many", 1, "overlap: allow\n"+oneStep); err != nil {
		return 0, err
	}
	began := time.Now()
	var clients errgroup.Group
	clients.SetLimit(rateClients)
	for range rateRuns {
		clients.Go(func() error { _, err := r.execute(ctx, "many0"); return err })
	}
	err := clients.Wait()
	return time.Since(began), err
}

// lags lets count DAGs fire for some seconds in a row, and returns the time from each slot until its step began.
// It asks nothing of the server while they fire.
func (r *rota) lags(ctx context.Context, prefix string, count, seconds int) (lags []float64, err error) {
	first := time.Now().Add(3 * time.Second).Truncate(time.Second)
	if err := r.apply(ctx, prefix, count, everySecond(first, seconds)+oneStep); err != nil {
		return nil, err
	}
	time.Sleep(time.Until(first) + time.Duration(seconds)*time.Second + time.Duration(count)*25*time.Millisecond)
	lags, misfired, err := r.lagsSince(ctx, "", count*seconds, first)
	if err == nil && (misfired > 0 || len(lags) < count*seconds) {
		err = fmt.Errorf("%d of %d slots ran, and %d misfired", len(lags), count*seconds, misfired)
	}
	return lags, err
}

func everySecond(first time.Time, times int) string {
	return fmt.Sprintf("schedule: {every: 1s, start: %s, count: %d}\n", model.Stamp(first.UTC()), times)
}

// lagsSince waits for the newest runs, of one DAG or all, and returns the time from each slot since first until its step began.
func (r *rota) lagsSince(ctx context.Context, dag string, count int, first time.Time) (lags []float64, misfired int, err error) {
	runs, err := client.Get[[]model.Run](ctx, r.api, "/runs", url.Values{"limit": {fmt.Sprint(count)}, "dag": {dag}})
	for i := 0; i < len(runs) && err == nil; i++ {
		var view protocol.RunView
		for err == nil && !view.State.Ended() {
			if _, err = client.Get[model.Run](ctx, r.api, client.Path("runs", runs[i].ID, "end"), nil); err == nil {
				view, err = client.Get[protocol.RunView](ctx, r.api, client.Path("runs", runs[i].ID), nil)
			}
		}
		switch {
		case err != nil || view.ScheduledAt.Before(first):
		case view.State == model.Missed || view.Cause == model.ByCatchUp:
			misfired++
		case view.State != model.Succeeded:
			err = fmt.Errorf("run %s %s: %s", view.ID, view.State.Verb(), view.Reason)
		default:
			lags = append(lags, millis(view.Steps[0].Attempts[0].StartedAt.Sub(view.ScheduledAt.Time)))
		}
	}
	return lags, misfired, err
}

func (r *rota) burst(ctx context.Context) (time.Duration, error) {
	lags, err := r.lags(ctx, "burst", burstSize, 1)
	return time.Duration(slices.Max(append(lags, 0)) * float64(time.Millisecond)), err
}

func (r *rota) measureLag(ctx context.Context, label string, take sampler) error {
	return take(label+": "+lagName, func() (float64, error) {
		lags, err := r.lags(ctx, "quiet", 1, lagSamples)
		if err != nil {
			return 0, err
		}
		return quantile(lags, 0.99), nil
	})
}

func (r *rota) measureRest(label string, into results) error {
	return r.measureRestOver(label, 4*time.Second, into)
}

func (r *rota) measureRestOver(label string, window time.Duration, into results) error {
	return into.repeat(label+": "+cpuName, func() (float64, error) {
		before, _, err := r.usage()
		if err != nil {
			return 0, err
		}
		time.Sleep(window)
		after, resident, err := r.usage()
		into[label+": "+memoryName] = append(into[label+": "+memoryName], resident)
		return 100 * float64(after-before) / float64(window), err
	})
}
