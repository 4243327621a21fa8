// Package idleconn makes TCP connections that fail when the other end falls silent, so that no transfer hangs for good.
package idleconn

import (
	"context"
	"net"
	"time"
)

const (
	// Timeout is how long nothing may be sent or received.
	Timeout = 2 * time.Minute
	// ConnectTimeout is how long connecting may take.
	ConnectTimeout = 30 * time.Second
)

// Dial connects to host:port.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	c, err := (&net.Dialer{Timeout: ConnectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return conn{c}, nil
}

// A conn moves both deadlines on each call, since a read that waits for the answer to a long upload is not idle.
type conn struct{ net.Conn }

func (c conn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(Timeout)) // It fails only on a closed connection, as the read then does.
	return c.Conn.Read(p)
}

func (c conn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(Timeout))
	return c.Conn.Write(p)
}
