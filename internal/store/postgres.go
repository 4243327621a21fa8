package store

import (
	"context"
	"errors"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
	_ "github.com/lib/pq" // The database/sql driver.
)

// writerLock is the advisory lock that makes writes serial. Its key spells "rota".
const writerLock = "1919906913"

// beginPostgres has the database end the transaction of a server that has frozen, so that the others can go on.
const beginPostgres = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '4s';
	SELECT pg_advisory_xact_lock(` + writerLock + `)`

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

func (*postgres) setUpWriter(*statements) error { return nil }

func (p *postgres) begin(conn *statements) error {
	ctx := context.Background()
	if _, err := conn.on.ExecContext(ctx, beginPostgres); err != nil {
		return err
	}
	micros, _, err := first[int64](&Reader{ctx: ctx, statements: conn}, `SELECT (EXTRACT(EPOCH FROM clock_timestamp()) * 1000000)::BIGINT`)
	if err == nil {
		p.reading.Store(&[2]time.Time{time.UnixMicro(micros), time.Now()})
	}
	return err
}

// now is never ahead of the database's clock, so no server stores a time or an ID that the next would find in the future.
func (p *postgres) now() time.Time {
	reading := p.reading.Load()
	return reading[0].Add(time.Since(reading[1]))
}
