package netproxy

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	chunkSize = 64 << 10
	// So many chunks can be under way, which is 64 MB.
	chunksInFlight = 1024
)

// A connection adds the whole delay on the way back. Neither end can tell that from half each way, and it takes half the timers.
type connection struct {
	proxy          *Proxy
	client, server net.Conn
	closed         atomic.Bool
	silent         atomic.Bool
	doomed         atomic.Bool // It breaks at the next reply.
	asking         atomic.Bool // The client was the last to send.
}

type chunk struct {
	data []byte
	due  time.Time
}

func (c *connection) close() {
	c.closed.Store(true)
	_ = c.client.Close()
	_ = c.server.Close()
}

// forward returns when both ends have closed.
func (c *connection) forward() {
	replies := make(chan chunk, chunksInFlight)
	var directions sync.WaitGroup
	directions.Go(func() {
		readAll(c.client, func(data []byte) {
			if rewrite := c.proxy.rewrite.Load(); rewrite != nil {
				(*rewrite)(data)
			}
			if !c.asking.Swap(true) {
				c.proxy.roundTrips.Add(1)
			}
			if c.proxy.losesReplyTo(data) {
				c.doomed.Store(true)
			}
			c.send(c.server, data)
		})
		c.hangUp(c.server)
	})
	directions.Go(func() {
		defer close(replies)
		readAll(c.server, func(data []byte) {
			replies <- chunk{bytes.Clone(data), time.Now().Add(time.Duration(c.proxy.delay.Load()))}
		})
	})
	timer := newTimer()
	defer timer.close()
	for reply := range replies {
		if c.doomed.Load() {
			c.close()
		}
		for wait := time.Until(reply.due); wait > 0 && !c.closed.Load(); wait = time.Until(reply.due) {
			timer.sleep(min(wait, 100*time.Millisecond))
		}
		c.asking.Store(false)
		c.send(c.client, reply.data)
	}
	c.hangUp(c.client)
	directions.Wait()
}

func readAll(from net.Conn, each func([]byte)) {
	buffer := make([]byte, chunkSize)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		each(buffer[:n])
	}
}

func (c *connection) send(to net.Conn, data []byte) {
	if !c.silent.Load() {
		_, _ = to.Write(data) // If that end has gone, reading from it fails too.
	}
}

func (c *connection) hangUp(on net.Conn) {
	if !c.silent.Load() {
		_ = on.Close()
	}
}
