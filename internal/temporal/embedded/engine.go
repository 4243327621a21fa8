// Package embedded runs a Temporal server on SQLite inside the process, or connects
// to an external one, and serves the Temporal Web UI. The embedded server's
// ports accept only this process.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	rotatemporal "github.com/rota/rota/internal/temporal"
)

// Namespace is the Temporal namespace that holds Rota's workflows.
const Namespace = "rota"

// readyTimeout bounds the wait for a server that has started but does not answer.
const readyTimeout = time.Minute

// Config configures an Engine.
type Config struct {
	// Dir is the folder for Temporal's files, made if it is missing. The caller
	// must hold a lock on it: two servers on the same files fight each other.
	Dir string
	// Ephemeral keeps the data, never synced to disk, in a new folder that Stop
	// removes. That folder is inside Dir, or the system's temporary folder if
	// Dir is empty.
	Ephemeral bool
	// Keywords names the custom Keyword search attributes to register. Those of
	// earlier starts stay registered, and there is room for ten in all.
	Keywords []string
	// Logger receives the logs of the server and of Client, with routine events
	// at Debug. The default is slog.Default.
	Logger *slog.Logger
}

// Engine is a running Temporal server.
type Engine struct {
	logs      *logSink
	namespace string
	tempDir   string
	ports     ports
	server    temporal.Server
	client    client.Client
	conn      *grpc.ClientConn
	stopOnce  sync.Once
}

// Start starts the server and returns once a workflow can be started. The
// context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Engine, error) {
	return start(ctx, cfg, freePorts)
}

func start(ctx context.Context, cfg Config, pickPorts func() (ports, error)) (_ *Engine, err error) {
	e := &Engine{logs: &logSink{logger: cmp.Or(cfg.Logger, slog.Default())}, namespace: Namespace}
	defer func() {
		if err != nil {
			e.Stop()
			err = fmt.Errorf("start Temporal: %w", err)
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir, err := e.makeDir(cfg)
	if err != nil {
		return nil, err
	}
	files := storage{dir: dir, ephemeral: cfg.Ephemeral}
	if err := files.prepare(); err != nil {
		return nil, err
	}
	for _, file := range Files {
		if err := keepStatements(files.connection(file)); err != nil {
			return nil, err
		}
	}
	if err := registerNamespace(files.connection(mainFile), cfg.Keywords); err != nil {
		return nil, err
	}
	keys, err := newKeys()
	if err != nil {
		return nil, fmt.Errorf("make TLS keys: %w", err)
	}
	if err := e.startServer(files, keys, pickPorts); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if err := e.connect(ctx, keys); err != nil {
		return nil, err
	}
	if err := e.awaitReady(ctx); err != nil {
		return nil, err
	}
	return e, nil
}

// Client returns an SDK client for Namespace. Stop closes it.
func (e *Engine) Client() client.Client { return e.client }

// Conn returns a connection with full rights and none of the SDK's retries or
// error conversion, for a proxy to use. Stop closes it.
func (e *Engine) Conn() *grpc.ClientConn { return e.conn }

// Stop ends open calls and stops the server. Stop the workers that use Client
// first. Stopping twice is safe.
func (e *Engine) Stop() {
	e.stopOnce.Do(func() {
		e.logs.stopping.Store(true)
		// Hanging up first ends the long polls that the server would wait for.
		if e.client != nil {
			e.client.Close()
		}
		if e.conn != nil {
			_ = e.conn.Close()
		}
		if e.server != nil {
			if err := e.server.Stop(); err != nil {
				e.logs.logger.Error("Temporal did not stop cleanly", "error", err)
			}
		}
		if e.tempDir != "" {
			if err := os.RemoveAll(e.tempDir); err != nil {
				e.logs.logger.Warn("Temporal's temporary files were not removed", "error", err)
			}
		}
	})
}

// makeDir returns the absolute path of the folder for the database files.
func (e *Engine) makeDir(cfg Config) (string, error) {
	if cfg.Dir == "" && !cfg.Ephemeral {
		return "", errors.New("no data folder was given")
	}
	dir, err := filepath.Abs(cmp.Or(cfg.Dir, os.TempDir()))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if !cfg.Ephemeral {
		return dir, nil
	}
	e.tempDir, err = os.MkdirTemp(dir, "rota-temporal-")
	return e.tempDir, err
}

func (e *Engine) connect(ctx context.Context, keys keys) (err error) {
	addr := loopbackAddr(e.ports.frontend)
	e.conn, err = grpc.NewClient(addr, grpc.WithTransportCredentials(credentials.NewTLS(keys.client)))
	if err != nil {
		return err
	}
	e.client, err = client.DialContext(ctx, client.Options{
		HostPort:  addr,
		Namespace: Namespace,
		Identity:  "rota",
		Logger:    sdkLogger{e.logs},
		// Nothing is stored elsewhere, yet by default the SDK starts a goroutine to look at each payload.
		ExternalStorage: converter.ExternalStorage{Concurrency: converter.ExternalStorageConcurrency{MaxOperationsPerMessage: 1}},
		ConnectionOptions: client.ConnectionOptions{
			TLS:         keys.client,
			DialOptions: rotatemporal.DialOptions(),
			// On loopback, compression only costs CPU.
			GrpcCompression: &client.GrpcCompressionNone{},
		},
	})
	return err
}

// awaitReady asks for a workflow that does not exist. Only a server that knows
// the namespace and has loaded its shard can say so.
func (e *Engine) awaitReady(ctx context.Context) error {
	for {
		_, err := e.client.DescribeWorkflowExecution(ctx, "rota-readiness-probe", "")
		if _, notFound := errors.AsType[*serviceerror.NotFound](err); notFound || err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; the last answer was: %w", ctx.Err(), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
