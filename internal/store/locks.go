package store

import (
	"hash/fnv"
	"strconv"

	"github.com/lib/pq"
)

// A transaction's queries take the lock that guards what they read, so that it stays true until the commit.
// The locks do nothing on SQLite. Most transactions take them in this order; one that deadlocks is run again.
//
//	A run's row    the run, its steps, parts, attempts and log, and so the claim of an attempt
//	definitions    shared to read one; exclusive to apply, pause or delete, which stands for every DAG's lock
//	an event       shared to send one, exclusive to begin to wait for one, so that no wakeup is lost
//	a DAG          its cursors, its queue and limits, how its slots have ended and who waits for them, its alerts
//	a worker       its row, and so its leases
//	the limits     a worker's capacity and a pool's slots, during the commit alone: see limits.go
//
// Lists that span runs or DAGs take none, unless they say so.
type lockKind string

const (
	definitionsLock lockKind = "definitions_lock"
	eventLock       lockKind = "event_lock"
	dagLock         lockKind = "dag_lock"
	workerLock      lockKind = "worker_lock"
	limitLock       lockKind = "limit_lock"
	idLock          lockKind = "id_lock"
	// namedLock is for whatever else is read and then changed: a setting, the accounts, a channel.
	namedLock lockKind = "named_lock"
)

type lockMode int

const (
	shared lockMode = iota + 1
	exclusive
)

type lockKey struct {
	kind lockKind
	name string
}

type heldLocks map[lockKey]lockMode

// writerLock is the key of the lock on definitions. It spells "rota", and an older Rota takes it for every write.
const writerLock = "1919906913"

// id is the key of PostgreSQL's advisory lock. Names that share one only wait for each other needlessly.
func (k lockKey) id() int64 {
	if k.kind == definitionsLock {
		id, _ := strconv.ParseInt(writerLock, 10, 64)
		return id
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(string(k.kind) + " " + k.name))
	return int64(hash.Sum64() >> 1)
}

// statement names the kind of lock, for whoever sees it wait.
func (k lockKey) statement(mode lockMode) statement {
	if mode == shared {
		return ignoring(`SELECT pg_advisory_xact_lock_shared(?) AS `+string(k.kind), k.id())
	}
	return ignoring(`SELECT pg_advisory_xact_lock(?) AS `+string(k.kind), k.id())
}

// lock is taken with the next statement, and so costs no round trip. It returns r, to be read from.
func (r *Reader) lock(kind lockKind, name string, mode lockMode) *Reader {
	if key := (lockKey{kind, name}); r.takesLocks() && r.tx.locks[key] < mode {
		r.tx.locks[key] = mode
		r.tx.pending = append(r.tx.pending, key.statement(mode))
	}
	return r
}

func (r *Reader) takesLocks() bool { return r.locking && r.tx.concurrent }

// Unlocked reads within the transaction, but takes no locks. It is for what cannot change, or may be a moment old.
func (r *Reader) Unlocked() *Reader {
	unlocked := *r
	unlocked.locking = false
	return &unlocked
}

func (r *Reader) shareDefinitions() *Reader { return r.lock(definitionsLock, "", shared) }

// AwaitDefinitions waits for any change to definitions that is under way, and keeps the next one out.
func (tx *Tx) AwaitDefinitions() { tx.shareDefinitions() }

// LockDefinitions keeps every other transaction from definitions and from all DAGs. Call it first.
func (tx *Tx) LockDefinitions() { tx.lock(definitionsLock, "", exclusive) }

// maxLocks keeps a transaction within its share of PostgreSQL's lock table.
const maxLocks = 200

func (r *Reader) lockDAG(name string) *Reader {
	switch {
	case !r.takesLocks() || r.tx.locks[lockKey{kind: definitionsLock}] == exclusive:
		return r
	case len(r.tx.locks) >= maxLocks:
		return r.lock(definitionsLock, "", exclusive)
	}
	return r.shareDefinitions().lock(dagLock, name, exclusive)
}

// LockDAG is for a decision on a DAG that its queries do not lock for.
func (tx *Tx) LockDAG(name string) { tx.lockDAG(name) }

// LockNamed makes the transactions that give the same name take turns.
func (tx *Tx) LockNamed(name string) { tx.lock(namedLock, name, exclusive) }

// TryLockDAGs takes the locks of those DAGs that no other transaction has, and names the rest.
func (tx *Tx) TryLockDAGs(names []string) (busy []string, err error) {
	if !tx.concurrent {
		return nil, nil
	}
	var ids pq.Int64Array
	for _, name := range names {
		ids = append(ids, lockKey{dagLock, name}.id())
	}
	got, err := all[bool](tx.Reader, `SELECT pg_try_advisory_xact_lock_shared(`+writerLock+`)
		UNION ALL SELECT pg_try_advisory_xact_lock(id) FROM unnest(CAST(? AS BIGINT[])) AS id`, ids)
	if err != nil || !got[0] {
		return names, err
	}
	tx.locks[lockKey{kind: definitionsLock}] = max(tx.locks[lockKey{kind: definitionsLock}], shared)
	for i, name := range names {
		if got[i+1] {
			tx.locks[lockKey{dagLock, name}] = exclusive
		} else {
			busy = append(busy, name)
		}
	}
	return busy, nil
}

// forUpdate ends a query that locks its rows.
func (r *Reader) forUpdate() string {
	if r.takesLocks() {
		return " FOR UPDATE"
	}
	return ""
}

// lockRun is for what belongs to a run. Reading the run itself does the same.
func (r *Reader) lockRun(id string) *Reader {
	if r.takesLocks() && !r.tx.holdsRun(id) {
		r.tx.pending = append(r.tx.pending, ignoring(`SELECT 1 FROM runs WHERE id = ? FOR UPDATE`, id))
		r.tx.lockedRuns[id] = true
	}
	return r
}

func (tx *Tx) holdsRun(id string) bool {
	_, found, _ := runs.known(tx.Reader, id)
	return found || tx.lockedRuns[id]
}
