package store

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
)

// Planning a statement costs PostgreSQL more than running it, so writers prepare theirs.
// A pooler in transaction mode loses them, and after the first such loss none is prepared again.
type preparer struct {
	mu     sync.Mutex
	byConn map[any]preparedNames // By the driver's connection.
	off    bool
}

// preparedNames has, by query, the statements that one connection has prepared.
type preparedNames map[string]string

const (
	// A statement with more arguments is a set of rows, whose size will hardly come again.
	mostPreparedArgs = 64
	mostPrepared     = 300
)

// of returns nil if nothing is to be prepared.
func (p *preparer) of(driverConn any) preparedNames {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byConn[driverConn] == nil && !p.off {
		if p.byConn == nil || len(p.byConn) > 4*connections { // Most have been closed.
			p.byConn = map[any]preparedNames{}
		}
		p.byConn[driverConn] = preparedNames{}
	}
	return p.byConn[driverConn]
}

// noteLoss reports whether an error says that a prepared statement is gone.
func (p *preparer) noteLoss(err error) bool {
	if refusal, ok := errors.AsType[*pq.Error](err); !ok || refusal.Code != pqerror.InvalidSQLStatementName {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.off, p.byConn = true, nil
	return true
}

// executing gives statements that do the same by name, and prepare what is new. Once they have succeeded, add that to the names.
func (names preparedNames) executing(statements []statement) (byName []statement, added preparedNames) {
	if names == nil {
		return statements, nil
	}
	added = preparedNames{}
	for _, s := range statements {
		name := names[s.query] + added[s.query]
		if name == "" && !s.control && len(s.args) <= mostPreparedArgs && len(names)+len(added) < mostPrepared {
			name = "rota_" + strconv.FormatUint(rand.Uint64(), 36) // No other client of a pooler has it.
			added[s.query] = name
			byName = append(byName, statement{query: "PREPARE " + name + " AS " + sqlx.Rebind(sqlx.DOLLAR, s.query)})
		}
		if name != "" {
			if s.query = "EXECUTE " + name; len(s.args) > 0 {
				s.query += "(?" + strings.Repeat(",?", len(s.args)-1) + ")"
			}
		}
		byName = append(byName, s)
	}
	return byName, added
}
