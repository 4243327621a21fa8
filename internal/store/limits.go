package store

import (
	"maps"
	"slices"

	"github.com/rota/rota/internal/model"
)

// Places are counted with no lock, since one that was held from the count to the commit would let a worker take only one
// attempt for each round trip. They are counted again under a lock in the message that commits, and a transaction
// that turns out to have gone over a limit is run again.
type limits map[string]map[string]statement // By the lock's name, and then by what is counted.

// overLimit starts the text of the error that PostgreSQL then raises.
const overLimit = "another transaction took the place first, and this one will be run again: "

func (tx *Tx) limit(lock string, most int, condition string, args ...any) {
	if !tx.concurrent {
		return
	}
	if tx.limits == nil {
		tx.limits = limits{}
	}
	if tx.limits[lock] == nil {
		tx.limits[lock] = map[string]statement{}
	}
	check := ignoring(`SELECT CAST('`+overLimit+`' || COUNT(*) AS INTEGER)`+busy+` AND `+condition+` HAVING COUNT(*) > ?`, append(args, most)...)
	if err := check.encodeArgs(); err != nil {
		tx.err = err
	}
	tx.limits[lock][condition+rowKey(args...)] = check
}

// checks takes the locks in one order, and after all others, so they cannot deadlock.
func (l limits) checks() (statements []statement) {
	for _, lock := range slices.Sorted(maps.Keys(l)) {
		statements = slices.AppendSeq(append(statements, lockKey{limitLock, lock}.statement(exclusive)), maps.Values(l[lock]))
	}
	return statements
}

// LimitPool lets the transaction commit only if a pool then has no more attempts than slots.
func (tx *Tx) LimitPool(pool string, slots int) {
	tx.limit("pool "+pool, slots, `pool <> '' AND pool = ?`, pool)
}

const onWorker = `worker_group = ? AND worker = ?`

func workerLimit(a model.Attempt) string { return "worker " + a.Group + " " + a.Worker }

// LimitWorker does the same for the worker that an attempt has been given.
func (tx *Tx) LimitWorker(a model.Attempt, capacity int) {
	tx.limit(workerLimit(a), capacity, onWorker, a.Group, a.Worker)
}

// LimitHandler lets it commit only if the attempt is the only one of its handler on its worker.
func (tx *Tx) LimitHandler(a model.Attempt) {
	tx.limit(workerLimit(a), 1, onWorker+` AND handler = ?`, a.Group, a.Worker, a.Handler)
}

// LimitStep lets it commit only if the attempt is the only one of its DAG's step on its worker.
func (tx *Tx) LimitStep(a model.Attempt) {
	tx.limit(workerLimit(a), 1, onWorker+` AND dag = ? AND step = ?`, a.Group, a.Worker, a.DAG, a.Step)
}
