package rclonetest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Relay stands between a server and its clients, so that a test can act in the middle of a transfer.
type Relay struct {
	// Address is the host and port for clients.
	Address string
	// Connections counts those that clients have made.
	Connections atomic.Int64

	mu    sync.Mutex
	limit int64
	act   func() (drop bool)
}

// After calls act in each connection, once that has carried so many bytes in either direction.
// The connection waits for it, and is cut if it says so. A nil act ends this.
func (r *Relay) After(bytes int64, act func() (drop bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limit, r.act = bytes, act
}

// DropAfter cuts each connection once it has carried so many bytes in either direction.
func (r *Relay) DropAfter(bytes int64) { r.After(bytes, func() bool { return true }) }

func newRelay(t testing.TB, server string) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	r := &Relay{Address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.Connections.Add(1)
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				client.Close()
				continue
			}
			go r.carry(client, upstream)
			go r.carry(upstream, client)
		}
	}()
	return r
}

func (r *Relay) carry(to, from net.Conn) {
	defer to.Close()
	defer from.Close()
	_, _ = io.Copy(&meter{relay: r, to: to}, from)
}

type meter struct {
	relay   *Relay
	to      io.Writer
	carried int64
	acted   bool
}

func (m *meter) Write(p []byte) (int, error) {
	m.relay.mu.Lock()
	limit, act := m.relay.limit, m.relay.act
	m.relay.mu.Unlock()
	if m.carried += int64(len(p)); act != nil && !m.acted && m.carried > limit {
		if m.acted = true; act() {
			return 0, net.ErrClosed
		}
	}
	return m.to.Write(p)
}
