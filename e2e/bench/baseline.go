package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"
)

// With this variable set to a folder, the program measures the baseline and prints the results as JSON.
const baselineVariable = "ROTA_BENCH_BASELINE"

const baselineQueue = "bench"

// baselineRound uses a process of its own, which takes the embedded server with it when it ends.
func baselineRound(ctx context.Context, dir string, into results) error {
	self, err := os.Executable()
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, self)
	command.Env, command.Stderr = append(os.Environ(), baselineVariable+"="+dir), os.Stderr
	output, err := command.Output()
	if err != nil {
		return err
	}
	var measured results
	err = json.Unmarshal(output, &measured)
	for name, samples := range measured {
		into[name] = append(into[name], samples...)
	}
	return err
}

// baseline is what someone would write by hand.
type baseline struct {
	client client.Client
	began  chan time.Time // Of scheduled steps.
}

func serveBaseline(ctx context.Context, dir string) error {
	address, err := startStock(dir)
	if err != nil {
		return err
	}
	c, err := client.Dial(client.Options{HostPort: address, Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	if err != nil {
		return err
	}
	b := &baseline{client: c, began: make(chan time.Time, burstSize)}
	w := worker.New(c, baselineQueue, worker.Options{})
	w.RegisterWorkflow(plainWorkflow)
	w.RegisterActivity(b.Step)
	if err := w.Start(); err != nil {
		return err
	}
	measured := results{}
	if err := measured.once("baseline: "+startName, func() (float64, error) { return b.eagerStarts(ctx) }); err != nil {
		return err
	}
	if err := compare(ctx, "baseline", b, measured.once); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(measured)
}

type shape struct {
	Steps               int
	Parallel, Scheduled bool
}

func plainWorkflow(ctx workflow.Context, s shape) (err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Hour})
	var steps []workflow.Future
	for i := 0; i < s.Steps && err == nil; i++ {
		if steps = append(steps, workflow.ExecuteActivity(ctx, "Step", s.Scheduled)); !s.Parallel {
			err = steps[i].Get(ctx, nil)
		}
	}
	for _, step := range steps {
		err = errors.Join(err, step.Get(ctx, nil))
	}
	return err
}

// Step is the activity.
func (b *baseline) Step(ctx context.Context, scheduled bool) error {
	if scheduled {
		b.began <- time.Now()
	}
	return exec.CommandContext(ctx, "true").Run()
}

func (b *baseline) execute(ctx context.Context, s shape) (time.Duration, error) {
	began := time.Now()
	run, err := b.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: baselineQueue}, plainWorkflow, s)
	if err == nil {
		err = run.Get(ctx, nil)
	}
	return time.Since(began), err
}

func (b *baseline) chain(ctx context.Context, steps int) (time.Duration, error) {
	return b.execute(ctx, shape{Steps: steps})
}

func (b *baseline) fan(ctx context.Context, steps int) (time.Duration, error) {
	return b.execute(ctx, shape{Steps: steps, Parallel: true})
}

func (b *baseline) many(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	var clients errgroup.Group
	clients.SetLimit(rateClients)
	for range rateRuns {
		clients.Go(func() error { _, err := b.execute(ctx, shape{Steps: 1}); return err })
	}
	err := clients.Wait()
	return time.Since(began), err
}

func (b *baseline) burst(ctx context.Context) (time.Duration, error) {
	const period = 24 * time.Hour
	slot := time.Now().Add(40 * time.Second).Truncate(time.Second) // Leaves time to create the schedules.
	for i := range burstSize {
		if _, err := b.client.ScheduleClient().Create(ctx, client.ScheduleOptions{
			ID: fmt.Sprint("job", i),
			Spec: client.ScheduleSpec{StartAt: slot, Intervals: []client.ScheduleIntervalSpec{
				{Every: period, Offset: time.Duration(slot.UnixNano()) % period},
			}},
			Action: &client.ScheduleWorkflowAction{Workflow: plainWorkflow, TaskQueue: baselineQueue, Args: []any{shape{Steps: 1, Scheduled: true}}},
		}); err != nil {
			return 0, err
		}
	}
	if time.Now().After(slot) {
		return 0, errors.New("the schedules were not all there by their slot")
	}
	var last time.Time
	for range burstSize {
		last = <-b.began
	}
	return last.Sub(slot), nil
}

// eagerStarts times the call that starts a workflow with no steps, on a server that is otherwise quiet.
func (b *baseline) eagerStarts(ctx context.Context) (float64, error) {
	var samples []float64
	for len(samples) < lagSamples {
		time.Sleep(250 * time.Millisecond)
		began := time.Now()
		if _, err := b.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: baselineQueue, EnableEagerStart: true}, plainWorkflow, shape{}); err != nil {
			return 0, err
		}
		samples = append(samples, millis(time.Since(began)))
	}
	return quantile(samples, 0.99), nil
}
