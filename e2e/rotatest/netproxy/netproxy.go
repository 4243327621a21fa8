// Package netproxy puts a network between two programs on one machine, for tests and the benchmark:
// a loopback TCP proxy that adds a delay, counts round trips, and fails as networks do.
package netproxy

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy forwards connections to a target.
type Proxy struct {
	listener   net.Listener
	delay      atomic.Int64
	roundTrips atomic.Int64
	rewrite    atomic.Pointer[func([]byte)]
	loses      atomic.Pointer[func([]byte) bool]
	running    sync.WaitGroup

	mu          sync.Mutex // Guards the fields below.
	target      string
	connections map[*connection]bool // Nil once the proxy is closed.
}

// Start listens on a free loopback port. The delay is what a round trip to the target, a host and port, takes longer.
func Start(target string, delay time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, connections: map[*connection]bool{}}
	p.SetDelay(delay)
	p.running.Go(p.accept)
	return p, nil
}

// StartFor is Start for the host of a URL, such as a database's. It also returns that URL by way of the proxy.
func StartFor(address string, delay time.Duration) (*Proxy, string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, "", err
	}
	p, err := Start(u.Host, delay)
	if err != nil {
		return nil, "", err
	}
	u.Host = p.Address()
	return p, u.String(), nil
}

// Address is the proxy's host and port.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// SetDelay changes the delay, of present connections too.
func (p *Proxy) SetDelay(delay time.Duration) { p.delay.Store(int64(delay)) }

// Rewrite lets a function change, in place, each piece that clients send from now on.
func (p *Proxy) Rewrite(change func([]byte)) { p.rewrite.Store(&change) }

// RoundTrips counts the times that a client began to send: first, or after the target had.
func (p *Proxy) RoundTrips() int64 { return p.roundTrips.Load() }

// SetTarget sends new connections elsewhere. The present ones stay where they are.
func (p *Proxy) SetTarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Silence makes the present connections lose all that is sent, in both directions, and neither end hears that the other has closed.
// New connections work.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.connections {
		c.silent.Store(true)
	}
}

// LoseReplies has the requests for which a function is true arrive, and their connections break in place of the reply. With nil, none do.
func (p *Proxy) LoseReplies(to func(request []byte) bool) { p.loses.Store(&to) }

func (p *Proxy) losesReplyTo(request []byte) bool {
	to := p.loses.Load()
	return to != nil && *to != nil && (*to)(request)
}

// Close ends all connections, and waits for that.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.mu.Lock()
	for c := range p.connections {
		c.close()
	}
	p.connections = nil
	p.mu.Unlock()
	p.running.Wait()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(client) })
	}
}

func (p *Proxy) serve(client net.Conn) {
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	c := &connection{proxy: p, client: client, server: server}
	defer c.close()
	p.mu.Lock()
	open := p.connections != nil
	if open {
		p.connections[c] = true
	}
	p.mu.Unlock()
	if open {
		c.forward()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.connections, c)
}
