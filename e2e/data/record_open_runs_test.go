//go:build record

package data_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

var recordWith = flag.String("binary", "", "the absolute path of the rota to record open runs with, if not this version")

// In openDAGs:
//   - TRACE notes that an attempt began, and HANG keeps one running until the upgrade.
//   - SOON has passed when a test opens the data. It is longer than a test waits, so a timer that begins anew fails it.
//   - NEVER has not.
var placeholders = strings.NewReplacer(
	"TRACE", `echo "$ROTA_DAG $ROTA_STEP$ROTA_ITEM $ROTA_ATTEMPT" >> $WORK/trace`,
	"HANG", `echo $ROTA_IDEMPOTENCY_KEY; [ -e $WORK/upgraded ] || sleep 1000`,
	"SOON", "150s", "NEVER", "30000d",
)

var openDAGs = map[string]string{
	"one":     "kind: pool\nslots: 1",
	"billing": "kind: group\nxxl_job: {token: '${{ secrets.TOKEN }}'}",

	"due-retry":  "steps: {a: {retry: {attempts: 3, delay: SOON}, run: 'TRACE; [ $ROTA_ATTEMPT != 1 ]'}}",
	"last-retry": "steps: {a: {retry: {attempts: 2, delay: SOON}, run: 'TRACE; false'}}",
	"late-retry": "steps: {a: {retry: {attempts: 2, delay: NEVER}, run: 'TRACE; false'}}",
	"late-wait":  "steps: {a: {wait: {for: NEVER}}}",
	"expired":    "steps: {ask: {approve: {expires: SOON}}}",
	"overdue":    "timeout: SOON\nsteps: {ask: {approve: go}, after: {needs: ask, run: 'TRACE'}}",
	"approval": `
timeout: NEVER
params: {n: "7"}
steps:
  first: {run: 'TRACE; echo n=$PARAM_N > $ROTA_OUTPUT'}
  ask: {needs: first, approve: {expires: NEVER}}
  after: {needs: ask, env: {K: "${{ secrets.TOKEN }}", N: "${{ steps.first.outputs.n }}"}, run: 'TRACE; echo $N $K ${#K}'}`,
	"waits": `
steps:
  first: {run: 'TRACE'}
  time: {needs: first, wait: {for: SOON}}
  event: {needs: first, wait: {event: paid}}
  keyed: {needs: first, wait: {event: shipped, key: k1}}
  dag: {needs: first, wait: {dag: called}}
  file: {needs: first, wait: {file: in/*.csv}}
  after:
    needs: [time, event, keyed, dag, file]
    env: {GOT: "${{ steps.event.outputs.payload.n }} ${{ steps.keyed.outputs.key }} ${{ steps.dag.outputs.n }} ${{ steps.file.outputs.path }}"}
    run: 'TRACE; echo $GOT'`,
	"caller": `
steps:
  call: {call: called}
  after: {needs: call, env: {N: "${{ steps.call.outputs.n }}"}, run: 'TRACE; echo $N'}`,
	"called": `
steps:
  first: {run: 'TRACE; echo n=7 > $ROTA_OUTPUT'}
  ask: {needs: first, approve: go}
  after: {needs: ask, run: 'TRACE'}
outputs: {n: "${{ steps.first.outputs.n }}"}`,
	"executor": `
steps:
  early: {group: billing, uses: early, retry: 2}
  late: {group: billing, uses: late, retry: 2}
  after: {needs: [early, late], env: {GOT: "${{ steps.early.outputs.message }} ${{ steps.late.outputs.message }}"}, run: 'TRACE; echo $GOT'}`,
	"held":     "steps: {ask: {approve: go}, after: {needs: ask, run: 'TRACE'}}",
	"repaired": "steps: {first: {run: 'TRACE; [ $ROTA_ATTEMPT != 1 ]'}, ask: {needs: first, approve: go}, after: {needs: ask, run: 'TRACE'}}",
	"failed":   "steps: {first: {run: 'TRACE'}, after: {needs: first, run: 'TRACE; [ $ROTA_ATTEMPT != 1 ]'}}",
	"fan-out": `
children: child
steps:
  each: {for_each: [1, 2, 3, 4, 5, 6], max_parallel: 2, retry: 2, run: 'TRACE; echo n=$ROTA_ITEM > $ROTA_OUTPUT; [ $ROTA_ITEM -lt 3 ] || { HANG; }'}
  after: {needs: each, env: {N: "${{ sum(steps.each.outputs.n) }}"}, run: 'TRACE; echo $N'}`,
	"child":          "steps: {a: {run: 'TRACE'}}",
	"own-worker":     "steps: {again: {retry: 2, pool: one, run: 'TRACE; HANG'}, once: {run: 'TRACE; HANG'}}",
	"rebuilt-worker": "defaults: {group: rebuilt}\nsteps: {again: {retry: 2, run: 'TRACE; HANG'}, once: {run: 'TRACE; HANG'}}",
	"gone-worker":    "defaults: {group: gone}\nsteps: {again: {retry: 2, run: 'TRACE; HANG'}, once: {run: 'TRACE; HANG'}}",
	"pooled":         "steps: {a: {pool: one, run: 'TRACE'}}",
	"sent":           "steps: {a: {group: gone, run: 'TRACE'}}",
	"cancelled":      "children: {dag: clean-up, on: always}\nsteps: {call: {call: stuck}, after: {needs: call, if: always(), run: 'TRACE'}}",
	"stuck":          "steps: {a: {group: gone, retry: 2, run: 'TRACE; HANG'}}",
	"clean-up":       "steps: {a: {run: 'TRACE'}}",
}

// At each release: go test -tags record ./e2e/data -run Record -record VERSION
// The data holds the host's name, which `unshare --uts` lets one change. It can be tested once SOON has passed.
func TestRecordOpenRuns(t *testing.T) {
	require.NotEmpty(t, *record)
	dir := filepath.Join(openRunsDir(), *record)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	user := func(t *testing.T) *rotatest.User {
		u := rotatest.NewUser(t)
		u.Binary = cmp.Or(*recordWith, u.Binary)
		return u
	}
	t.Run("server", func(t *testing.T) {
		s := user(t).Serve()
		left := leaveRunsOpen(s, serverExecutor)
		s.Rota("backup", filepath.Join(dir, "server.tar.gz"), "--force")
		require.Equal(t, model.Running, s.Runs("cancelled")[0].State, "the recording was too slow")
		pack(t, filepath.Join(dir, "server.json.gz"), left)
	})
	t.Run("cluster", func(t *testing.T) {
		u := user(t).With(clusterKey)
		c := u.StartClusterOn(rotatest.StartPostgres(t), rotatest.StartTemporalOn(t, u.Path("temporal.db")), 1)
		left := leaveRunsOpen(c.Servers[0], clusterExecutor)
		require.Equal(t, model.Running, c.Runs("cancelled")[0].State, "the recording was too slow")
		c.Servers[0].Kill()
		c.Temporal.Kill()
		pack(t, filepath.Join(dir, "cluster.json.gz"), left)
		pack(t, filepath.Join(dir, "cluster.sql.gz"), dumpPostgres(t, c.Postgres.Address))
		pack(t, filepath.Join(dir, "cluster-temporal.db.gz"), compactSQLite(t, u.Path("temporal.db")))
	})
}

// leaveRunsOpen returns what it has left, as JSON. Its last two runs stay as they are for only 10 seconds.
func leaveRunsOpen(s *rotatest.Server, executorAddress string) []byte {
	s.Typing(executorToken).Rota("secret", "set", "TOKEN")
	sources := map[string]string{}
	for name, source := range openDAGs {
		sources[name+".yaml"] = placeholders.Replace(source) // A relative path makes the server's folder the DAG's, wherever that is.
	}
	status, reply := s.API("POST", "/definitions", applyRequest(s.T.(*testing.T), sources))
	require.Equal(s.T, 200, status, reply)
	s.Worker("rebuilt", "a")
	gone := s.Worker("gone", "b")
	e := listenAsExecutor(s.T, executorAddress)
	e.register(s)

	reach := func(dag string, state model.State, steps ...string) string {
		if len(s.Runs(dag)) == 0 {
			s.Rota("trigger", dag)
		}
		id := s.Runs(dag)[0].ID
		for _, step := range steps {
			s.AwaitStep(id, step, state)
		}
		return id
	}
	logged := func(dag, text string) {
		rotatest.Eventually(s.T, dag+" logs "+text, func() bool { return strings.Contains(s.Rota("logs", s.Runs(dag)[0].ID), text) })
	}
	s.Await(reach("failed", model.Failed), model.Failed)
	s.Rota("retry", s.Await(reach("repaired", model.Failed), model.Failed).ID)
	for _, dag := range []string{"repaired", "approval", "held"} {
		reach(dag, model.Waiting, "ask")
	}
	s.Rota("trigger", "approval", "-p", "n=8")
	s.Rota("trigger", "approval", "-p", "n=9")
	s.Rota("hold", s.Runs("held")[0].ID)
	s.Rota("approve", s.Runs("held")[0].ID, "ask")
	reach("held", model.Succeeded, "ask")
	for _, call := range [][2]string{{"caller", "called"}, {"cancelled", "stuck"}} {
		reach(call[0], model.Running)
		rotatest.Eventually(s.T, call[1]+" is called", func() bool { return len(s.Runs(call[1])) > 0 })
	}
	reach("called", model.Waiting, "ask")
	reach("stuck", model.Running, "a")
	reach("late-wait", model.Waiting, "a")
	for _, dag := range []string{"own-worker", "rebuilt-worker", "gone-worker"} {
		reach(dag, model.Running, "again", "once")
	}
	reach("pooled", model.Waiting, "a")
	reach("fan-out", model.Running, "each")
	rotatest.Eventually(s.T, "the fan-out is half done", func() bool { return strings.Count(s.Read("trace"), "fan-out") == 4 })
	reach("executor", model.Running, "early", "late")
	rotatest.Eventually(s.T, "the executor has its jobs", func() bool { return len(e.calls("/run")) == 2 })

	reach("waits", model.Waiting, "time", "event", "keyed", "dag", "file")
	reach("expired", model.Waiting, "ask")
	reach("overdue", model.Waiting, "ask")
	for _, dag := range []string{"due-retry", "last-retry", "late-retry"} {
		reach(dag, model.Waiting)
		logged(dag, "before try 2")
	}

	left := leftOpen{LogIDs: map[string]int64{}}
	for _, job := range e.calls("/run") {
		left.LogIDs[job.Handler] = job.LogID
	}
	for _, run := range rotatest.JSON[[]model.Run](s.User, "runs", "--limit", "0") {
		view := s.Show(run.ID)
		view.TemporalURL = ""
		left.Runs = append(left.Runs, view)
	}
	gone.Signal(syscall.SIGSTOP) // So it neither takes a step nor hears of a cancel.
	reach("sent", model.Waiting)
	s.Rota("cancel", s.Runs("cancelled")[0].ID)
	text, err := json.Marshal(left)
	require.NoError(s.T, err)
	return text
}

// unportable matches the lines of a dump that only psql, or only a recent PostgreSQL, knows.
var unportable = regexp.MustCompile(`(?m)^(\\(un)?restrict |SET transaction_timeout ).*\n`)

func dumpPostgres(t *testing.T, url string) []byte {
	dump, err := exec.Command(rotatest.Program(t, "pg_dump"), "--inserts", "--no-owner", url).Output()
	require.NoError(t, err)
	return unportable.ReplaceAll(dump, nil)
}

func compactSQLite(t *testing.T, path string) []byte {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec("VACUUM INTO ?", path+".compact")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	data, err := os.ReadFile(path + ".compact")
	require.NoError(t, err)
	return data
}

func pack(t *testing.T, path string, data []byte) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}
