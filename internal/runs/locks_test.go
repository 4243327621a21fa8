package runs_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/e2e/rotatest/netproxy"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/store"
	"github.com/rota/rota/internal/store/testdb"
	"github.com/rota/rota/workflows"
)

// A race has three servers do things at once that must not both happen, or both be missed. It says what went wrong.
// Its name is new in each round, for whatever it defines.
type race func(c cluster, name string) (broken string)

func advisory(kind string) string { return `pg_advisory_xact_lock\w*\([^)]*\) AS ` + kind + `_lock` }

var races = map[string]struct {
	race
	// lock matches the SQL of the lock that it depends on.
	lock string
}{
	"an attempt is claimed once":                {raceToClaim, ` FOR UPDATE`},
	"a worker takes no more than its capacity":  {raceForPlaces(""), advisory("limit")},
	"a pool gives no more than its slots":       {raceForPlaces("pool"), advisory("limit")},
	"max_running holds":                         {raceToStart, advisory("dag")},
	"a run that ends admits the one that comes": {raceToFollow, advisory("dag")},
	"a wait hears of the other DAG's run":       {raceToWaitForDAG, advisory("dag")},
	"a wait hears of its event":                 {raceToWaitForEvent, advisory("event")},
	"a worker's name has one holder":            {raceForAName, advisory("worker")},
	"a DAG is not deleted under a new run":      {raceToDelete, advisory("definitions")},
}

func TestNoLimitClaimOrWakeupIsLostBetweenServers(t *testing.T) {
	for name, r := range races {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, "")
			for round := range 12 {
				require.Empty(t, r.race(c, fmt.Sprint("r", round)), "round %d", round)
			}
		})
	}
}

func TestEachRaceIsLostWithoutItsLock(t *testing.T) {
	for name, r := range races {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, r.lock)
			for round := 0; r.race(c, fmt.Sprint("r", round)) == ""; round++ {
				require.Less(t, round, 200, "it holds without the lock")
			}
		})
	}
}

// A cluster is three servers whose database is 2 ms away, and takes 10 ms to commit.
type cluster struct {
	servers [3]world
	world   // The first.
	random  *rand.Rand
}

const slowCommits = `
	CREATE FUNCTION slow_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF current_setting('test.slept', true) IS DISTINCT FROM 'yes' THEN PERFORM set_config('test.slept', 'yes', true), pg_sleep(0.01); END IF;
		RETURN NULL;
	END $$;
	DO $$ DECLARE name text; BEGIN FOREACH name IN ARRAY ARRAY['runs', 'attempts', 'events', 'workers', 'definitions'] LOOP
		EXECUTE format('CREATE CONSTRAINT TRIGGER slow AFTER INSERT OR UPDATE ON %I INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION slow_commit()', name);
	END LOOP; END $$`

// newCluster blanks out, on the way to the database, whatever SQL matches without.
func newCluster(t *testing.T, without string) cluster {
	direct := testdb.Postgres(t)
	proxy, url, err := netproxy.StartFor(direct, 2*time.Millisecond)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	c := cluster{random: rand.New(rand.NewPCG(15, 2))}
	for i := range c.servers {
		c.servers[i] = serverOn(t, store.Config{URL: url})
	}
	c.world = c.servers[0]
	db := sqlx.MustOpen("postgres", direct)
	db.MustExec(slowCommits)
	require.NoError(t, db.Close())
	if lock := regexp.MustCompile(without); without != "" {
		proxy.Rewrite(func(sent []byte) {
			for _, found := range lock.FindAll(sent, -1) {
				copy(found, bytes.Repeat([]byte(" "), len(found)))
				if without != ` FOR UPDATE` {
					found[0] = '1'
				}
			}
		})
	}
	return c
}

// atOnce gives each function a server, and starts it within some milliseconds of the others.
func (c cluster) atOnce(fns ...func(world)) {
	var running sync.WaitGroup
	for i, fn := range fns {
		after := time.Duration(c.random.Int64N(int64(8 * time.Millisecond)))
		running.Go(func() {
			time.Sleep(after)
			fn(c.servers[i])
		})
	}
	running.Wait()
}

// countAtOnce has all three servers try something, and counts those that succeed.
func (c cluster) countAtOnce(try func(w world, i int) bool) (n int) {
	var succeeded [3]bool
	by := func(i int) func(world) { return func(w world) { succeeded[i] = try(w, i) } }
	c.atOnce(by(0), by(1), by(2))
	return len(slices.DeleteFunc(succeeded[:], func(ok bool) bool { return !ok }))
}

func unlessOne(n int, what string) string {
	if n == 1 {
		return ""
	}
	return fmt.Sprint(n, " ", what)
}

// staff gives a group of its own a worker.
func (c cluster) staff(group string, capacity int) {
	_, err := c.Pulse(c.t.Context(), model.Pulse{Group: group, Name: "w", Instance: "1", Handlers: model.Names{model.ScriptHandler}, Capacity: capacity})
	require.NoError(c.t, err)
}

func raceToClaim(c cluster, name string) string {
	c.staff(name, 1)
	c.define(dag.KindDAG, name, "steps: {a: {run: x, group: "+name+"}}")
	ref := c.triggerOf(name)
	task := c.plan(ref).Begun["a"].Attempt.Task
	return unlessOne(c.countAtOnce(func(w world, i int) bool {
		ticket := ticketFor(task, fmt.Sprint("delivery ", i))
		ticket.Group, ticket.Run = name, ref.Run
		return w.begin(ticket) == nil
	}), "deliveries claimed it")
}

func raceForPlaces(limit string) race {
	return func(c cluster, name string) string {
		capacity, step := 1, "run: x, group: "+name
		if limit == "pool" {
			capacity, step = 3, step+", pool: "+name
			c.define(dag.KindPool, name, "kind: pool\nslots: 1")
		}
		c.staff(name, capacity)
		c.define(dag.KindDAG, name, "overlap: allow\nsteps: {a: {"+step+"}}")
		refs := []model.RunRef{c.triggerOf(name), c.triggerOf(name), c.triggerOf(name)}
		return unlessOne(c.countAtOnce(func(w world, i int) bool { return w.plan(refs[i]).Begun["a"].Attempt.Task != nil }), "attempts got the one place")
	}
}

const endsAtOnce = "overlap: queue\nsteps: {a: {wait: {until: '2020-01-01 00:00'}}}"

func (w world) admitted(name string) int {
	admitted, err := w.Store.Read(w.t.Context()).AdmittedRuns(name)
	require.NoError(w.t, err)
	return len(admitted)
}

func (w world) close(ref model.RunRef) {
	closed, err := w.Close(w.t.Context(), workflows.Batch{RunRef: ref})
	require.NoError(w.t, err)
	require.Equal(w.t, model.Succeeded, closed.State, closed.Reason)
}

func raceToStart(c cluster, name string) string {
	c.define(dag.KindDAG, name, endsAtOnce)
	trigger := func(w world) { w.triggerOf(name) }
	c.atOnce(trigger, trigger, trigger)
	return unlessOne(c.admitted(name), "runs were admitted")
}

func raceToFollow(c cluster, name string) string {
	c.define(dag.KindDAG, name, endsAtOnce)
	first := c.triggerOf(name)
	c.plan(first)
	c.atOnce(func(w world) { w.close(first) }, func(w world) { w.triggerOf(name) })
	return unlessOne(c.admitted(name), "runs are admitted")
}

// raceToWait begins a run's wait while what it waits for happens. It must see that, or be woken.
func raceToWait(c cluster, name, wait string, happen func(world)) string {
	c.define(dag.KindDAG, name, "steps: {a: {wait: "+wait+"}}")
	ref := c.triggerOf(name)
	var begun workflows.Begun
	c.atOnce(func(w world) { begun = w.plan(ref).Begun["a"] }, happen)
	wakeups, err := c.Store.Read(c.t.Context()).Wakeups(1000)
	require.NoError(c.t, err)
	if begun.Attempt.Result != nil || slices.ContainsFunc(wakeups, func(w model.Wakeup) bool { return w.RunID == ref.Run }) {
		return ""
	}
	return "it waits for what has happened: " + begun.Attempt.Reason
}

func raceToWaitForDAG(c cluster, name string) string {
	c.define(dag.KindDAG, name+"-before", endsAtOnce)
	before := c.triggerOf(name + "-before")
	c.plan(before)
	return raceToWait(c, name, "{dag: "+name+"-before}", func(w world) { w.close(before) })
}

func raceToWaitForEvent(c cluster, name string) string {
	return raceToWait(c, name, "{event: "+name+", key: k}", func(w world) {
		require.NoError(w.t, w.Store.Update(w.t.Context(), func(tx *store.Tx) error {
			_, _, err := w.Scheduler.Publish(tx, model.Event{Name: name, Key: "k", Payload: "{}"}, "test")
			return err
		}))
	})
}

func raceForAName(c cluster, name string) string {
	return unlessOne(c.countAtOnce(func(w world, i int) bool {
		orders, err := w.Pulse(w.t.Context(), model.Pulse{Group: name, Name: "w", Instance: fmt.Sprint(i), Capacity: 1})
		return err == nil && !orders.NameHeld
	}), "processes got the name")
}

var errInUse = errors.New("it has a run")

func raceToDelete(c cluster, name string) string {
	c.define(dag.KindDAG, name, "overlap: allow\nsteps: {a: {run: x}}")
	return unlessOne(c.countAtOnce(func(w world, i int) bool {
		return i < 2 && nil == w.Store.Update(w.t.Context(), func(tx *store.Tx) error {
			if i == 0 {
				tx.LockDefinitions()
			}
			live, err := w.Catalog.Live(tx.Reader, dag.KindDAG, name)
			if err != nil {
				return err
			}
			if i == 1 {
				_, err = w.Scheduler.Trigger(tx, live.Version, "", nil, "test")
				return err
			}
			if admitted, err := tx.AdmittedRuns(name); err != nil || len(admitted) > 0 {
				return cmp.Or(err, errInUse)
			}
			live.Row.Deleted = true
			return tx.SaveDefinition(live.Row)
		})
	}), "of the deletion and the run happened")
}
