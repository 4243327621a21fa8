package store

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
)

// sqliteWriter runs one transaction at a time.
type sqliteWriter struct {
	store *Store

	queued atomic.Int32 // Callers waiting for mu.
	mu     sync.Mutex   // Guards the fields below, and the use of conn.
	conn   *sqlx.Conn   // Nil until it is needed, and after it has failed.
	*statements
	batch  *batch
	lastID int64
}

// A batch is the transactions that share one commit, since syncing the disk is most of their cost.
type batch struct {
	began time.Time
	size  int
	err   error
	done  chan struct{}
}

const maxBatch = 64

func (w *sqliteWriter) newID(tx *Tx) int64 {
	w.lastID = max(w.lastID+1, tx.Now.UnixMicro())
	return w.lastID
}

func (w *sqliteWriter) update(ctx context.Context, _ Lane, fn func(*Tx) error) error {
	tx, joined, err := w.runInBatch(ctx, fn)
	if joined != nil {
		<-joined.done
		if joined.err != nil {
			return joined.err
		}
	}
	if err == nil {
		tx.committed()
	}
	return err
}

func (w *sqliteWriter) runInBatch(ctx context.Context, fn func(*Tx) error) (*Tx, *batch, error) {
	w.queued.Add(1)
	w.mu.Lock()
	w.queued.Add(-1)
	defer func() {
		// The last caller in line commits for all.
		if w.batch != nil && (w.queued.Load() == 0 || w.batch.size >= maxBatch || w.batch.err != nil) {
			w.commitLocked()
		}
		w.mu.Unlock()
	}()
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if w.batch == nil {
		began := time.Now()
		if err := w.beginLocked(); err != nil {
			w.store.noteTrouble()
			return nil, nil, err
		}
		w.batch = &batch{began: began, done: make(chan struct{})}
	}
	w.batch.size++
	tx := w.store.newTx(w)
	return tx, w.batch, w.savepointLocked(tx, fn)
}

// savepointLocked undoes what fn did if it fails or panics, and leaves the rest of the batch alone.
func (w *sqliteWriter) savepointLocked(tx *Tx, fn func(*Tx) error) (err error) {
	if w.batch.err = w.controlLocked("SAVEPOINT one"); w.batch.err != nil {
		return w.batch.err
	}
	succeeded := false
	defer func() {
		if !succeeded {
			if undo := w.controlLocked("ROLLBACK TO one"); undo != nil {
				w.batch.err = errors.Join(err, undo) // A full disk makes SQLite drop the whole batch.
				return
			}
		}
		w.batch.err = w.controlLocked("RELEASE one")
	}()
	if err = fn(tx); err == nil {
		err = cmp.Or(tx.settle(), tx.send())
	}
	succeeded = err == nil
	return err
}

// beginLocked tries a new connection if the last one has failed.
func (w *sqliteWriter) beginLocked() (err error) {
	if w.conn != nil && w.controlLocked("BEGIN IMMEDIATE") == nil {
		return nil
	}
	w.disconnectLocked()
	if w.conn, err = w.store.db.Connx(context.Background()); err != nil {
		return err
	}
	w.statements = &statements{on: w.conn}
	// This keeps the journal of each savepoint in small pieces of memory. Readers and migrations may sort much, and keep their files.
	if err = w.controlLocked("PRAGMA temp_store=MEMORY"); err == nil {
		err = w.controlLocked("BEGIN IMMEDIATE")
	}
	if err != nil {
		w.disconnectLocked()
	}
	return err
}

func (w *sqliteWriter) commitLocked() {
	if w.batch.err == nil {
		w.batch.err = w.controlLocked("COMMIT")
	}
	if w.batch.err != nil {
		_ = w.controlLocked("ROLLBACK") // Fails only if SQLite has already rolled back.
	}
	if w.batch.err != nil || time.Since(w.batch.began) > stall {
		w.store.noteTrouble()
	}
	close(w.batch.done)
	w.batch = nil
}

func (w *sqliteWriter) controlLocked(query string) error {
	return w.run(context.Background(), statement{query: query})
}

func (w *sqliteWriter) disconnectLocked() {
	if w.conn != nil {
		_ = w.controlLocked("ROLLBACK") // The connection goes back to the readers' pool.
		w.statements.close()
		_ = w.conn.Close()
		w.conn = nil
	}
}

func (w *sqliteWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.batch != nil {
		w.commitLocked()
	}
	w.disconnectLocked()
}
