package store

import (
	"context"
	"errors"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
	_ "github.com/lib/pq" // The database/sql driver.
	"golang.org/x/sync/semaphore"
)

type postgres struct {
	url *url.URL
	// reading is the database's clock as last read, and this process's at that moment.
	reading atomic.Pointer[[2]time.Time]
}

func newPostgres(address string) (*postgres, error) {
	u, err := url.Parse(address) // Its error would quote the password.
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, errors.New("the database must be a URL such as postgres://user:password@host/rota, with any special characters in the password escaped")
	}
	if options := u.Query(); !options.Has("connect_timeout") {
		options.Set("connect_timeout", "5")
		u.RawQuery = options.Encode()
	}
	return &postgres{url: u}, nil
}

func (p *postgres) String() string { return "postgres://" + p.url.Host + p.url.Path }

func (p *postgres) open() (*sqlx.DB, error) { return sqlx.Open("postgres", p.url.String()) }

func (p *postgres) start(ctx context.Context, s *Store) error {
	s.db.SetMaxOpenConns(connections)
	s.db.SetMaxIdleConns(connections)
	s.reads = limitedRunner{messages{s.db}, semaphore.NewWeighted(readers)}
	var micros, lastID []int64
	if err := s.reads.run(ctx, into(&lastID, selectLastID), into(&micros, `SELECT `+selectMicros)); err != nil {
		return err
	}
	p.noteReading(micros[0])
	s.writer = &postgresWriter{
		store: s, clock: p, waiting: map[string][]*call{},
		ordinary: semaphore.NewWeighted(writers), urgent: semaphore.NewWeighted(urgentWriters),
	}
	return s.Update(ctx, func(tx *Tx) error {
		tx.raiseIDs(lastID[0]+1, idsInBlock) // It is behind only if the rows have come from elsewhere.
		return nil
	})
}

// A limitedRunner leaves the other connections to the writers.
type limitedRunner struct {
	runner
	connections *semaphore.Weighted
}

func (l limitedRunner) run(ctx context.Context, statements ...statement) error {
	if err := l.connections.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.connections.Release(1)
	return l.runner.run(ctx, statements...)
}

const selectMicros = `(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000)::BIGINT`

func (p *postgres) noteReading(micros int64) {
	p.reading.Store(&[2]time.Time{time.UnixMicro(micros), time.Now()})
}

// now is never ahead of the database's clock, so no server stores a time or an ID that the next would find in the future.
func (p *postgres) now() time.Time {
	reading := p.reading.Load()
	return reading[0].Add(time.Since(reading[1]))
}
