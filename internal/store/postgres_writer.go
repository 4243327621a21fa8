package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
	"golang.org/x/sync/semaphore"

	"github.com/rota/rota/internal/store/connector"
)

// A server's connections to PostgreSQL.
const (
	writers       = 12
	urgentWriters = 4
	readers       = 6
	connections   = writers + urgentWriters + readers
)

// postgresWriter runs transactions side by side, and runs again one that has lost to another.
type postgresWriter struct {
	store     *Store
	clock     *postgres
	connector *connector.Connector
	preparer  preparer

	ordinary, urgent *semaphore.Weighted

	mu sync.Mutex
	// waiting has an entry for each run with a transaction under way: the calls that will share the next.
	waiting map[string][]*call
}

func (w *postgresWriter) update(ctx context.Context, in Lane, fn func(*Tx) error) error {
	switch {
	case in.run != "":
		return w.updateTogether(ctx, in.run, fn)
	case in.urgent:
		return w.retry(ctx, w.urgent, fn)
	}
	return w.retry(ctx, w.ordinary, fn)
}

func (w *postgresWriter) retry(ctx context.Context, lane *semaphore.Weighted, fn func(*Tx) error) error {
	for try := 0; ; try++ {
		if err := lane.Acquire(ctx, 1); err != nil {
			return err
		}
		tx, again, err := w.once(ctx, lane, try, fn)
		if err == nil {
			tx.committed()
		}
		if !again {
			return err
		}
		if try > 0 { // Two that keep meeting come apart.
			time.Sleep(rand.N(time.Millisecond << min(try, 6)))
		}
	}
}

func (w *postgresWriter) once(ctx context.Context, lane *semaphore.Weighted, try int, fn func(*Tx) error) (tx *Tx, again bool, err error) {
	defer lane.Release(1)
	conn, err := w.store.db.Conn(ctx)
	if err != nil {
		if ctx.Err() == nil {
			w.store.noteTrouble()
		}
		return nil, false, err
	}
	session := &postgresSession{conn: conn, clock: w.clock, try: try}
	defer session.end()
	_ = conn.Raw(func(driverConn any) error {
		session.prepared = w.preparer.of(driverConn)
		return nil
	})
	tx = w.store.newTx(session)
	tx.concurrent, tx.mayAssume = true, try == 0
	if err = fn(tx); err == nil {
		err = session.commit(tx)
	}
	switch {
	case tx.err == nil:
		return tx, false, err
	case lostToAnother(tx.err, tx.mayAssume), w.preparer.noteLoss(tx.err):
		return tx, true, tx.err
	}
	if lane == w.urgent || !refusedByPostgres(tx.err) {
		w.store.noteTrouble()
	}
	w.connector.NoteError(tx.err)
	if session.committing && !refusedByPostgres(tx.err) {
		return tx, false, fmt.Errorf("%w (%w)", ErrUnknownOutcome, tx.err)
	}
	// An idle connection is found dead or read-only only by using it, as after a restart of the database.
	again = session.neverBegan(tx.err) || connector.IsReadOnly(tx.err)
	return tx, again && try <= connections, errors.Join(tx.err, unless(err, tx.err))
}

// unless gives err if it says more than its cause.
func unless(err, cause error) error {
	if errors.Is(err, cause) {
		return nil
	}
	return err
}

// lostToAnother reports whether PostgreSQL has refused a transaction only because of what others were doing.
func lostToAnother(err error, assumed bool) bool {
	refusal, ok := errors.AsType[*pq.Error](err)
	if !ok {
		return false
	}
	switch refusal.Code {
	case pqerror.TRDeadlockDetected, pqerror.LockNotAvailable:
		return true
	case pqerror.UniqueViolation:
		return assumed
	}
	return strings.Contains(refusal.Message, overLimit)
}

func (w *postgresWriter) close() {
	_ = w.ordinary.Acquire(context.Background(), writers)
	defer w.ordinary.Release(writers)
	_ = w.urgent.Acquire(context.Background(), urgentWriters)
	w.urgent.Release(urgentWriters)
}
