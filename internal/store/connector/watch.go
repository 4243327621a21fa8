package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"
)

const (
	watchEvery = 500 * time.Millisecond
	// A connection that has waited for askAfter is asked about, over a new one.
	askAfter, askTimeout = 3 * time.Second, 4 * time.Second
	// An answer that was sent just before the question has this long to arrive.
	grace = time.Second
	// If the question gets no answer either, a connection is dropped once it has waited this long.
	unansweredLimit = 8 * time.Second
	// A statement that the database is working on is logged after slowAfter, and given up after statementLimit.
	slowAfter, statementLimit = 10 * time.Second, 5 * time.Minute
)

var (
	errSilent  = errors.New("the connection to the database went silent")
	errTooSlow = fmt.Errorf("the database did not finish a statement in %s", statementLimit)
)

// A wait is a socket that has not moved since some time.
type wait struct {
	*socket
	since time.Duration
}

func (w wait) goesOn() bool { return w.waiters.Load() > 0 && w.lastMoved() == w.since }

// A finding is what the database says of a connection's backend.
type finding int

const (
	unanswered finding = iota
	working
	notWorking // It waits for its client, or is gone.
)

// judge returns the reason to drop a connection, if there is one.
func judge(found finding, waited time.Duration, migrating bool) error {
	switch {
	case found == notWorking, found == unanswered && waited >= unansweredLimit && !migrating:
		return errSilent
	case waited >= statementLimit && !migrating:
		return errTooSlow
	}
	return nil
}

func (c *Connector) watch(ctx context.Context) {
	var logged time.Duration // When the last wait that was logged as slow began.
	for pause(ctx, watchEvery) {
		var waits []wait
		for _, s := range c.present() {
			if w := (wait{s, s.lastMoved()}); w.goesOn() && sinceStart()-w.since >= askAfter {
				waits = append(waits, w)
			}
		}
		if len(waits) == 0 {
			continue
		}
		for _, w := range c.settle(ctx, waits) {
			if waited := sinceStart() - w.since; waited >= slowAfter && w.since > logged && !c.migrating.Load() {
				logged = w.since
				c.log.Warn("the database is slow to finish a statement; look for it in pg_stat_activity", "application_name", w.name, "waited", waited.Round(time.Second))
			}
		}
	}
}

// settle drops the connections that wait in vain, and returns the others.
func (c *Connector) settle(ctx context.Context, waits []wait) (kept []wait) {
	asking, cancel := context.WithTimeout(ctx, askTimeout+grace)
	defer cancel()
	probe, busy, failure := c.ask(asking)
	if probe != nil {
		defer func() { _ = probe.Close() }()
	}
	if !pause(ctx, grace) {
		return nil
	}
	var dropped []*socket
	for _, w := range waits {
		found := notWorking
		if failure != nil {
			found = unanswered
		} else if slices.ContainsFunc(busy, w.isNamed) {
			found = working
		}
		waited := sinceStart() - w.since
		switch cause := judge(found, waited, c.migrating.Load()); {
		case !w.goesOn():
		case cause == nil:
			kept = append(kept, w)
		default:
			if dropped == nil {
				c.log.Warn("dropping a connection, and will make another", "database", c.name, "error", errors.Join(cause, failure), "waited", waited.Round(time.Second))
			}
			dropped = slices.Concat(dropped, c.dropIdleSince(w.since), []*socket{w.socket})
			w.drop(cause) // Last, since its caller takes another at once.
		}
	}
	if failure == nil && dropped != nil {
		terminate(probe, dropped)
	}
	return kept
}

// isNamed allows for a pooler that adds the client's address to the name.
func (s *socket) isNamed(application string) bool { return strings.HasPrefix(application, s.name) }

// ask makes a connection that ends with ctx, and lists this process's backends that are doing anything but waiting for their client.
func (c *Connector) ask(ctx context.Context) (probe *conn, busy []string, err error) {
	connecting, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if probe, err = c.connect(connecting); err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() { probe.socket.drop(errSilent) })
	busy, err = probe.texts(`SELECT application_name FROM pg_stat_activity WHERE ` + named(c.prefix) + ` AND wait_event_type IS DISTINCT FROM 'Client'`)
	if err == nil && !slices.ContainsFunc(busy, probe.socket.isNamed) {
		err = errors.New("pg_stat_activity does not show the application_name of Rota's connections")
	}
	return probe, busy, err
}

// dropIdleSince drops the connections that have been idle all through another's silence. What silenced one has likely silenced all.
func (c *Connector) dropIdleSince(since time.Duration) (dropped []*socket) {
	for _, s := range c.present() {
		if s.waiters.Load() == 0 && s.lastMoved() < since && s.cause.Load() == nil {
			s.drop(errSilent)
			dropped = append(dropped, s)
		}
	}
	return dropped
}

// terminate ends the backends of dropped connections. They have not heard of that, and would keep their locks and their places for hours.
func terminate(probe *conn, dropped []*socket) {
	conditions := make([]string, len(dropped))
	for i, s := range dropped {
		conditions[i] = named(s.name)
	}
	// Ending one that waits for a standby would show others a commit that the standby lacks.
	_, _ = probe.texts(`SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity
		WHERE wait_event IS DISTINCT FROM 'SyncRep' AND pid <> pg_backend_pid() AND (` + strings.Join(conditions, " OR ") + `)`)
}

func named(prefix string) string {
	return `starts_with(application_name, ` + pq.QuoteLiteral(prefix) + `)`
}

func pause(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
