package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"sync"
)

// serverTries is how many connections may be opened to reach the session's own server.
const serverTries = 16

var errOtherServer = errors.New("new connections reach another server")

// stopStatement runs stop on another connection, once check has found on it the same server, and the session there.
// Behind a load balancer that connection may reach a server on which the session's ID is someone else's.
func (s *Session) stopStatement(check, stop string) {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	try := func() error {
		conn, err := s.pool.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		var sameServer, sessionIsThere bool
		switch err := conn.QueryRowContext(ctx, check).Scan(&sameServer, &sessionIsThere); {
		case err != nil:
			return err
		case !sameServer:
			return errOtherServer
		case sessionIsThere:
			_, _ = conn.ExecContext(ctx, stop) // It fails if the session has just ended.
		}
		return nil
	}
	err := errOtherServer
	for i := 0; i < serverTries && errors.Is(err, errOtherServer); i++ {
		err = try()
	}
	if err != nil {
		s.log.Warn("the statement may still be running on the server", "error", err)
	}
}

// armMySQLKill sets interrupt, since the driver only drops the connection and the server would run on.
// Two servers can have the same names, so the session also holds a lock whose name is random.
func (s *Session) armMySQLKill(ctx context.Context) {
	const names = "CRC32(CONCAT_WS('/', @@hostname, @@port, @@server_id))"
	lock := "rota-session-" + rand.Text()
	var id, server uint64
	err := s.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID(), "+names+", GET_LOCK('"+lock+"', 0)").Scan(&id, &server, new(sql.NullInt64))
	if err != nil {
		s.log.Warn("a cancel will not stop a running statement, since the server grants no named lock", "error", err)
		return
	}
	s.interrupt = sync.OnceFunc(func() {
		s.stopStatement(fmt.Sprintf("SELECT %s = %d, IS_USED_LOCK('%s') <=> %d", names, server, lock, id), fmt.Sprintf("KILL %d", id))
	})
}

// postgresCanceller returns what cancels the running statement of this transaction.
// A server is known by the microsecond in which it started.
func (s *Session) postgresCanceller(ctx context.Context) (func(), error) {
	const started = "(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint"
	var backend, server int64
	err := s.conn.QueryRowContext(ctx, "SELECT pg_backend_pid(), "+started).Scan(&backend, &server)
	return func() {
		s.stopStatement(fmt.Sprintf("SELECT %s = %d, true", started, server), fmt.Sprintf("SELECT pg_cancel_backend(%d)", backend))
	}, err
}
