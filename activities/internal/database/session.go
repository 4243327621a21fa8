// Package database runs statements on PostgreSQL, MySQL and SQLite, and hides how they differ.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/lib/pq"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/script"
)

// Purpose decides a session's kind of transaction.
type Purpose int

// The purposes.
const (
	Autocommit Purpose = iota // A script with no transaction.
	Queries                   // A script of queries alone.
	Changes                   // Any other script.
	Extract                   // The source of a copy: read-only.
	Load                      // The target of a copy.
)

func (p Purpose) isCopy() bool { return p == Extract || p == Load }

const (
	connectTimeout = 30 * time.Second
	// tidyTimeout bounds what has to be done on the server after the step's context has ended.
	tidyTimeout = 10 * time.Second
)

// Session is one connection, in one transaction. It is not safe for concurrent use.
type Session struct {
	Dialect script.Dialect
	// AssumedZone is that of the columns and arguments that have none, or nil if the step does not say.
	AssumedZone *time.Location

	address Address
	purpose Purpose
	log     *slog.Logger
	// pool lends a second connection, to stop what the first is doing.
	pool *sql.DB
	conn *sql.Conn
	// interrupt stops the running statement where the driver would not. The session is of no use afterwards.
	interrupt func()
	// unwatch returns once the end of the context can cause no interrupt.
	unwatch func()
	// extractURL is for the connection that reads a copy's rows from PostgreSQL. If it is empty, conn does.
	extractURL string
	// sqliteHandle is the connection as SQLite knows it.
	sqliteHandle uintptr
	// hasInstants is set once an argument has been a time with an offset.
	hasInstants bool
}

// Open connects and begins. When ctx ends, whatever the session is running stops on the server.
func Open(ctx context.Context, step *activities.Step, url string, purpose Purpose) (*Session, error) {
	address, err := ParseURL(url)
	if err != nil {
		return nil, activities.NoRetry(err)
	}
	s := &Session{Dialect: address.Dialect, address: address, purpose: purpose, log: step.Log, interrupt: func() {}, unwatch: func() {}}
	switch s.Dialect {
	case script.Postgres:
		err = s.openPostgres(ctx, address)
	case script.MySQL:
		err = s.openMySQL(ctx, address)
	case script.SQLite:
		if err = step.CheckFresh(address.file); err == nil {
			err = s.openSQLite(ctx, address, step.Path)
		}
	}
	if err != nil {
		s.Close()
		return nil, asJudged(s.connectFailure(err), err)
	}
	s.unwatch = onCancel(ctx, s.interrupt)
	return s, nil
}

func (s *Session) connectFailure(err error) error {
	return fmt.Errorf("connect to %s: %w", s.Dialect, s.address.withoutPassword(err))
}

func (s *Session) connect(ctx context.Context, pool *sql.DB) (err error) {
	s.pool = pool
	pool.SetMaxIdleConns(0) // Each new connection may reach another server.
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	s.conn, err = pool.Conn(ctx)
	return err
}

// onCancel is context.AfterFunc, with a stop that waits for a call that has begun.
func onCancel(ctx context.Context, do func()) (stop func()) {
	done := make(chan struct{})
	prevent := context.AfterFunc(ctx, func() { defer close(done); do() })
	return sync.OnceFunc(func() {
		if !prevent() {
			<-done
		}
	})
}

// ExecAside runs a statement on another connection, even after the step has been cancelled.
func (s *Session) ExecAside(query string) error {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	_, err := s.pool.ExecContext(ctx, query)
	return err
}

// Exec runs a statement and returns how many rows it changed.
func (s *Session) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = whileBusy(ctx, func() error {
		result, err := s.conn.ExecContext(ctx, query, args...)
		if err == nil {
			changed, _ = result.RowsAffected() // A statement with no count changed none.
		}
		return err
	})
	return changed, Explain(err)
}

// Change is Exec for a parsed statement.
func (s *Session) Change(ctx context.Context, statement script.Statement) (changed int64, err error) {
	if statement, err = s.bindTimes(ctx, statement); err != nil {
		return 0, err
	}
	if changed, err = s.Exec(ctx, statement.SQL, statement.Args...); err != nil {
		return 0, err
	}
	return changed, s.checkOffsetsKept(ctx)
}

// Prepare readies a statement to be run many times.
func (s *Session) Prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	return s.conn.PrepareContext(ctx, query)
}

// Commit cannot be cancelled once it has begun, since its outcome would then be unknown.
func (s *Session) Commit(ctx context.Context) error {
	s.unwatch()
	if s.purpose == Autocommit {
		return nil
	}
	return Explain(whileBusy(ctx, func() error {
		_, err := s.conn.ExecContext(context.WithoutCancel(ctx), "COMMIT")
		return err
	}))
}

// Rollback undoes what has not been committed, and frees its locks.
func (s *Session) Rollback() {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	_, _ = s.conn.ExecContext(ctx, "ROLLBACK") // If it fails, the end of the connection does the same.
}

// Close ends the connection, and with it any transaction that is still open.
func (s *Session) Close() {
	s.unwatch()
	if s.conn != nil {
		s.conn.Close()
	}
	if s.pool != nil {
		s.pool.Close()
	}
}

// Quote writes a name as an identifier, whatever it holds. Several names are joined by dots.
func (s *Session) Quote(names ...string) string { return s.Dialect.Quote(names...) }

// Explain adds what PostgreSQL's errors keep apart from their message, such as which key is repeated.
func Explain(err error) error {
	if fault, ok := errors.AsType[*pq.Error](err); ok && fault.Detail != "" {
		return fmt.Errorf("%w: %s", err, fault.Detail)
	}
	if fault, ok := errors.AsType[*pgconn.PgError](err); ok && fault.Detail != "" {
		return fmt.Errorf("%w: %s", err, fault.Detail)
	}
	return err
}
