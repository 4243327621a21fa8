// Package store holds all of Rota's SQL, for SQLite and PostgreSQL alike.
//
// Write transactions are serial, across all servers, so whatever one reads stays true until it commits.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/rota/rota/internal/loop"
	"github.com/rota/rota/internal/store/diskspace"
)

// Config says where a store lives: in the SQLite file at Path, or in the PostgreSQL database at URL.
type Config struct {
	Path, URL string
	// Ephemeral gives up durability, for data that is thrown away with the process.
	Ephemeral bool
	// Now is the clock of every decision that is stored. The default is the database's.
	Now func() time.Time
}

// Store is Rota's database.
type Store struct {
	// Woken tells of new wakeups to deliver.
	Woken loop.Waker
	// Disk says whether there is room. Only a single server sets it, before it starts anything that asks.
	Disk *diskspace.Guard

	db      *sqlx.DB
	backend backend
	now     func() time.Time
	reads   *statements

	watchers    watchers
	steadySince atomic.Pointer[time.Time]

	queued atomic.Int32 // Callers waiting for mu.
	mu     sync.Mutex   // Guards the fields below, and the use of conn.
	conn   *sqlx.Conn   // Nil until it is needed, and after it has failed.
	writes *statements
	batch  *batch
	lastID int64
}

// A backend is the little that differs between the databases.
type backend interface {
	open() (*sqlx.DB, error)
	migrate(ctx context.Context, db *sqlx.DB) error
	// setUpWriter is called once for the connection that writes.
	setUpWriter(conn *statements) error
	// begin starts a transaction once no other, in any process, is under way.
	begin(conn *statements) error
	now() time.Time
	fmt.Stringer
}

// Open opens or creates the database, and brings its schema up to date.
func Open(ctx context.Context, config Config) (_ *Store, err error) {
	s := &Store{Woken: loop.NewWaker(), backend: sqlite{config.Path, config.Ephemeral}, now: config.Now}
	if config.URL != "" {
		if s.backend, err = newPostgres(config.URL); err != nil {
			return nil, err
		}
	}
	if s.now == nil {
		s.now = s.backend.now
	}
	if s.db, err = s.backend.open(); err != nil {
		return nil, fmt.Errorf("open %s: %w", s.backend, err)
	}
	const connections = 9 // One writes.
	s.db.SetMaxOpenConns(connections)
	s.db.SetMaxIdleConns(connections)
	s.reads = &statements{on: s.db}

	if err = s.backend.migrate(ctx, s.db); err == nil {
		err = s.Update(ctx, func(tx *Tx) (err error) { // This also sets the clock.
			s.lastID, _, err = first[int64](tx.Reader, selectLastID)
			return err
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", s.backend, err), s.Close())
	}
	s.steadySince.Store(new(s.now()))
	return s, nil
}

// Close waits for the transaction under way, then closes the database.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch != nil {
		s.commitLocked()
	}
	s.disconnectLocked()
	return s.db.Close()
}

// String names the database, with no password.
func (s *Store) String() string { return s.backend.String() }

// Now reads the store's clock.
func (s *Store) Now() time.Time { return s.now() }

// Read returns a view of what has been committed.
func (s *Store) Read(ctx context.Context) *Reader {
	return &Reader{ctx: ctx, statements: s.reads, Now: s.now()}
}

// beginLocked tries a new connection if the last one has been lost, as when the database has restarted.
func (s *Store) beginLocked() (err error) {
	if s.conn != nil && s.backend.begin(s.writes) == nil {
		return nil
	}
	s.disconnectLocked()
	if s.conn, err = s.db.Connx(context.Background()); err != nil {
		return err
	}
	s.writes = &statements{on: s.conn}
	if err = s.backend.setUpWriter(s.writes); err == nil {
		err = s.backend.begin(s.writes)
	}
	if err != nil {
		s.disconnectLocked()
	}
	return err
}

func (s *Store) disconnectLocked() {
	if s.conn != nil {
		_ = s.controlLocked("ROLLBACK") // The connection goes back to the readers' pool.
		s.writes.close()
		_ = s.conn.Close()
		s.conn = nil
	}
}
