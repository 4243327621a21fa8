// Package connector makes the store's connections to PostgreSQL, and drops those that are of no more use.
// It connects only to a host that takes writes, and tells a connection that has gone silent from a statement that is slow.
package connector

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// ErrReadOnly says that a host answers and takes no writes, as a standby does.
var ErrReadOnly = errors.New("the database is read-only")

// Connector is a driver.Connector.
type Connector struct {
	hosts []pq.Config
	name  string
	log   *slog.Logger
	// first is the index of the host to try first, so that a dead one costs its timeout once.
	first atomic.Int32
	// prefix starts the application_name of each connection, and serial ends it.
	prefix string
	serial atomic.Int64
	// migrating lifts the limit on how long a statement may take.
	migrating atomic.Bool

	stopWatching context.CancelFunc
	watching     sync.WaitGroup

	mu      sync.Mutex
	sockets map[*socket]bool
}

// New takes a postgres:// URL, which may list several hosts. A sql.DB closes its connector.
func New(address string, log *slog.Logger) (*Connector, error) {
	hosts, name, err := parse(address)
	if err != nil {
		return nil, err
	}
	// PostgreSQL keeps 63 bytes of the name, and only ASCII.
	application := strings.Map(func(r rune) rune { return min(r, unicode.MaxASCII-1) }, cmp.Or(hosts[0].ApplicationName, "rota"))
	c := &Connector{hosts: hosts, name: name, log: log, prefix: fmt.Sprintf("%.32s %.8s-", application, rand.Text()), sockets: map[*socket]bool{}}
	ctx, cancel := context.WithCancel(context.Background())
	c.stopWatching = cancel
	c.watching.Go(func() { c.watch(ctx) })
	return c, nil
}

// String names the database, with no password.
func (c *Connector) String() string { return c.name }

// Driver is lib/pq.
func (*Connector) Driver() driver.Driver { return pq.Driver{} }

// Close stops watching the connections.
func (c *Connector) Close() error {
	c.stopWatching()
	c.watching.Wait()
	return nil
}

// Migrating lets statements take any time, until done is called.
func (c *Connector) Migrating() (done func()) {
	c.migrating.Store(true)
	return func() { c.migrating.Store(false) }
}

// NoteError takes the error of a statement. If it shows that the host has gone or turned read-only,
// no present connection is used again, since each would find that out with a transaction of its own.
func (c *Connector) NoteError(err error) {
	if !IsReadOnly(err) && !errors.Is(err, driver.ErrBadConn) && !errors.As(err, new(*net.OpError)) {
		return
	}
	for _, s := range c.present() {
		s.retired.Store(true)
	}
}

// IsReadOnly reports whether an error comes from a host that takes no writes.
func IsReadOnly(err error) bool {
	return errors.Is(err, ErrReadOnly) || pq.As(err, pqerror.ReadOnlySQLTransaction) != nil
}

// Connect connects to the first host that takes writes.
func (c *Connector) Connect(ctx context.Context) (driver.Conn, error) {
	made, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sockets[made.socket] = true
	return made, nil
}

func (c *Connector) connect(ctx context.Context) (*conn, error) {
	var failures []error
	first := int(c.first.Load())
	for i := range c.hosts {
		at := (first + i) % len(c.hosts)
		made, err := c.connectTo(ctx, c.hosts[at])
		if err == nil {
			c.first.Store(int32(at))
			return made, nil
		}
		if len(c.hosts) == 1 {
			return nil, err
		}
		c.first.CompareAndSwap(int32(at), int32((at+1)%len(c.hosts)))
		failures = append(failures, fmt.Errorf("%s: %w", net.JoinHostPort(c.hosts[at].Host, strconv.Itoa(int(c.hosts[at].Port))), err))
		if ctx.Err() != nil {
			break
		}
	}
	return nil, errors.Join(failures...)
}

func (c *Connector) connectTo(ctx context.Context, host pq.Config) (*conn, error) {
	if host.ConnectTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, host.ConnectTimeout)
		defer cancel()
	}
	host.ApplicationName = c.prefix + strconv.FormatInt(c.serial.Add(1), 10) + "."
	connector, err := pq.NewConnectorConfig(host)
	if err != nil {
		return nil, err
	}
	d := &dialer{ctx: ctx, name: host.ApplicationName}
	connector.Dialer(d)
	opened, err := connector.Connect(ctx)
	if err != nil {
		return nil, timedOut(ctx, err)
	}
	made := &conn{opened.(pqConn), d.socket, c}
	readOnly, err := made.texts(`SHOW transaction_read_only`)
	if !d.finish() {
		err = timedOut(ctx, err)
	} else if err == nil && readOnly[0] != "off" {
		err = ErrReadOnly
	}
	if err != nil {
		_ = made.Close()
		return nil, err
	}
	return made, nil
}

// timedOut words the error of a connection that was closed because ctx had ended.
func timedOut(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("no connection to the database: %w", ctx.Err())
	}
	return err
}

func (c *Connector) present() (sockets []*socket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.sockets {
		sockets = append(sockets, s)
	}
	return sockets
}

func (c *Connector) forget(s *socket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sockets, s)
}
