// Package ledger keeps the books of open runs. It answers the interpreter's questions, chooses workers,
// hands them their jobs and takes their reports, each in one transaction that can safely be repeated.
package ledger

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/catalog"
	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/vault"
	"github.com/rota/rota/scheduler"
	"github.com/rota/rota/workflows"
)

// Config holds a ledger's parts and settings.
type Config struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Scheduler *scheduler.Scheduler
	Vault     *vault.Vault
	Workflows workflows.Client
	Log       *slog.Logger
	// URL is where people reach the server.
	URL string
	// UserText lets Temporal's histories hold masked reasons, log lines, parameters and outputs.
	UserText bool
	// LostAfter is how long a worker may be silent before it counts as lost, and the least term of a lease.
	LostAfter time.Duration
	// OwnQueue is set in a single server: it is the task queue of its own worker.
	OwnQueue string
	// Alone is for `rota run`: every group is local, and nothing else will ever arrive.
	Alone bool
}

// Ledger implements workflows.Ledger and worker.Link.
type Ledger struct {
	Config
	// results spares each item of a wide step from reading the same outputs again.
	results *lru.Cache[resultKey, stepResult]
	// fileWaits belongs to the loop that looks for awaited files.
	fileWaits map[string]*fileWait

	fleetChanged, filesAwaited loop.Bell
	closing                    atomic.Bool

	listening listening
	shutdown  shutdown
	suspects  suspects
}

// StopPlacing keeps this server from sending any more attempts to workers.
func (l *Ledger) StopPlacing() { l.closing.Store(true) }

// New returns a ledger. Its background work starts with Sweep.
func New(config Config) *Ledger {
	results, _ := lru.New[resultKey, stepResult](32) // Fails only for a size below 1.
	return &Ledger{
		Config: config, results: results,
		fleetChanged: loop.NewBell(), filesAwaited: loop.NewBell(),
		suspects: suspects{added: loop.NewBell(), runs: map[string]bool{}}, shutdown: shutdown{owed: map[workerKey]time.Time{}},
	}
}

// A book is one run, open in a transaction.
type book struct {
	*Ledger
	tx      *store.Tx
	run     model.Run
	version *catalog.Version
	spec    *dag.Spec
}

func (l *Ledger) open(tx *store.Tx, id string) (*book, error) {
	run, err := tx.Run(id)
	if err != nil {
		return nil, err
	}
	version, err := l.Catalog.Version(tx.Reader, run.VersionID)
	if err != nil {
		return nil, err
	}
	return &book{l, tx, run, version, version.DAG}, nil
}

// openLive returns nil if the generation has ended, or its run is gone.
func (l *Ledger) openLive(tx *store.Tx, ref model.RunRef) (*book, error) {
	b, err := l.open(tx, ref.Run)
	if errors.Is(err, model.ErrNotFound) || err == nil && (b.run.Ref() != ref || b.run.State.Ended()) {
		return nil, nil
	}
	return b, err
}

func (b *book) stopping() bool { return b.run.CancelReason != "" }

// stopped is the outcome of whatever the run's stop cuts short.
func (b *book) stopped() model.Outcome {
	if b.run.Expired {
		return model.Outcome{State: model.TimedOut, Reason: b.run.CancelReason}
	}
	return model.Outcome{State: model.Cancelled, Reason: b.run.CancelReason}
}

func (b *book) now() model.Time { return model.At(b.tx.Now) }

// A mistake is a fault in the user's DAG or data. It fails a step for good, while other errors are retried.
type mistake struct{ error }

func mistakef(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

// asFailure turns a mistake into an outcome.
func asFailure(err error) (model.Outcome, bool) {
	if m, ok := errors.AsType[mistake](err); ok {
		return model.Outcome{State: model.Failed, Reason: m.Error(), Final: true}, true
	}
	return model.Outcome{}, false
}
