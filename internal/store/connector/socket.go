package connector

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// A socket notes when bytes last moved, and whether anything waits for more.
type socket struct {
	net.Conn
	// name is the application_name of its backend.
	name    string
	waiters atomic.Int32
	movedAt atomic.Int64 // On the clock of sinceStart. A wait that begins counts too.
	retired atomic.Bool
	// cause is why it was dropped.
	cause atomic.Pointer[error]
}

var started = time.Now()

// sinceStart is a monotonic clock that fits in an integer.
func sinceStart() time.Duration { return time.Since(started) }

func (s *socket) Read(p []byte) (int, error) { return s.await("read", s.Conn.Read, p) }

// Write sends a large message in pieces, so that a slow network does not look silent.
func (s *socket) Write(p []byte) (sent int, err error) {
	for n := 0; sent < len(p) && err == nil; sent += n {
		n, err = s.await("write", s.Conn.Write, p[sent:min(sent+256<<10, len(p))])
	}
	return sent, err
}

func (s *socket) await(op string, move func([]byte) (int, error), p []byte) (int, error) {
	s.movedAt.Store(int64(sinceStart()))
	s.waiters.Add(1)
	n, err := move(p)
	s.waiters.Add(-1)
	s.movedAt.Store(int64(sinceStart()))
	if cause := s.cause.Load(); err != nil && cause != nil {
		err = &net.OpError{Op: op, Net: "tcp", Addr: s.RemoteAddr(), Err: *cause} // By this type lib/pq knows a lost connection.
	}
	return n, err
}

func (s *socket) lastMoved() time.Duration { return time.Duration(s.movedAt.Load()) }

func (s *socket) drop(cause error) {
	s.retired.Store(true)
	s.cause.Store(&cause)
	_ = s.Close()
}

// A dialer is the pq.Dialer of one connection. Until finish, the end of ctx closes its socket, which is all that stops lib/pq from waiting.
type dialer struct {
	ctx    context.Context
	name   string
	socket *socket
	spare  func() bool
	// finished marks later calls as lib/pq's requests to cancel a statement.
	finished bool
}

func (d *dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	plain, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil || d.finished {
		return plain, err
	}
	d.socket = &socket{Conn: plain, name: d.name}
	d.spare = context.AfterFunc(d.ctx, func() { _ = plain.Close() })
	return d.socket, nil
}

// finish reports whether it came in time.
func (d *dialer) finish() bool {
	d.finished = true
	return d.spare()
}

// lib/pq asks for these two, and then uses DialContext.

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(d.ctx, network, address)
}

func (d *dialer) DialTimeout(network, address string, _ time.Duration) (net.Conn, error) {
	return d.Dial(network, address)
}
