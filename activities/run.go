// Package activities is how to write Rota's steps in Go.
//
// A worker is a program that calls Run with its handlers. Each attempt of a step reaches it as a
// Temporal activity; liveness, cancellation, timeouts and logs are taken care of.
package activities

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rota/rota/internal/protocol/client"
	"github.com/rota/rota/internal/worker"
)

// Config describes a worker.
type Config struct {
	// Server is Rota's URL, or those of a cluster with commas between them. The default is $ROTA_SERVER.
	Server string
	// Token comes from `rota token create NAME --role worker --group G`. The default is $ROTA_TOKEN.
	Token string
	// Group is the group to join. The default is $ROTA_GROUP.
	Group string
	// Name must be unique in the group. The default is $ROTA_NAME, or else the host's name,
	// with a number added if that is taken.
	Name string
	// Capacity is how many attempts may run at once. The default is 64.
	Capacity int
	// Dir is what the folders of steps outside projects are relative to. The default is the current folder.
	Dir string
	// Scratch is where the steps of projects get their folders, and where their files are cached.
	// The default is $ROTA_SCRATCH, or else rota in the user's folder for caches.
	Scratch string
	// Grace is how long running steps get to finish once the worker is told to stop. The default is no limit.
	Grace time.Duration
	// Logger takes the worker's own messages. The default is slog.Default().
	Logger *slog.Logger
}

// Run works for a group until ctx ends, SIGTERM or SIGINT arrives, or the worker is drained.
// It then takes no more steps, and returns when those that run have finished.
// A second signal, or the end of Grace, cuts them short, and they are recorded as lost.
//
// Run waits for a server that is away, and returns an error if the server refuses the worker.
func Run(ctx context.Context, config Config, handlers ...Handler) error {
	settings, api, err := config.resolve()
	if err != nil {
		return err
	}
	link := worker.Remote{API: api}
	settings.Link, settings.Files, settings.Handlers = link, link, handlers
	if settings.Temporal, err = link.Temporal(settings.Log); err != nil {
		return err
	}
	defer settings.Temporal.Close()

	working, stopWorking := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopWorking()
	w, err := worker.Start(working, settings)
	if err != nil {
		return err
	}
	settings.Log.Info("the worker is ready", "group", w.Group, "name", w.Name, "server", api.Server())
	select {
	case <-working.Done():
	case err = <-w.Dismissed():
	}

	patience, stopWaiting := signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
	defer stopWaiting()
	if config.Grace > 0 {
		defer time.AfterFunc(config.Grace, stopWaiting).Stop()
	}
	settings.Log.Info("draining: running steps may finish; another signal cuts them short")
	w.Stop(patience)
	return err
}

func (c Config) resolve() (worker.Config, *client.Client, error) {
	server, token := cmp.Or(c.Server, os.Getenv("ROTA_SERVER")), cmp.Or(c.Token, os.Getenv("ROTA_TOKEN"))
	settings := worker.Config{
		Group: cmp.Or(c.Group, os.Getenv("ROTA_GROUP")), Name: cmp.Or(c.Name, os.Getenv("ROTA_NAME")),
		Capacity: c.Capacity, Scratch: cmp.Or(c.Scratch, os.Getenv("ROTA_SCRATCH")), Log: cmp.Or(c.Logger, slog.Default()),
	}
	if server == "" || token == "" || settings.Group == "" {
		return settings, nil, errors.New("a worker needs a server, a token and a group: set them in its Config, or as ROTA_SERVER, ROTA_TOKEN and ROTA_GROUP")
	}
	var err error
	if settings.Rename = settings.Name == ""; settings.Rename {
		if settings.Name, err = os.Hostname(); err != nil {
			return settings, nil, err
		}
	}
	if settings.Dir, err = filepath.Abs(c.Dir); err == nil {
		_, err = os.Stat(settings.Dir)
	}
	if err != nil {
		return settings, nil, err
	}
	api, err := client.New(server, token)
	return settings, api, err
}
