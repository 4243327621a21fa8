package workers_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// apart starts the workers a and b in the group etl, each in a folder of its name.
func apart(s *rotatest.Server, args ...string) map[string]*rotatest.Process {
	workers := map[string]*rotatest.Process{}
	for _, name := range []string{"a", "b"} {
		require.NoError(s.T, os.Mkdir(s.Path(name), 0o700))
		workers[name] = s.Worker("etl", name, append(args, "--dir", s.Path(name))...)
	}
	return workers
}

func ranOn(run rotatest.Run, step string) string { return workerOf(run.Step(step).Attempts) }

func TestLoadReadsWhatItsOwnRunExported(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	apart(s)
	s.Apply("orders", `
defaults: {group: etl}
steps:
  export: {run: 'printf "run\n$ROTA_RUN_ID\n" > orders.csv'}
  pause: {needs: export, wait: {for: 1ms}}
  load: {needs: pause, uses: copy, with: {from: {file: orders.csv}, to: {file: `+s.Path("loaded.csv")+`}}}`)
	var exporters string
	for range 3 {
		id := s.Rota("trigger", "orders", "--wait")
		require.Equal(t, []string{"run", id}, s.Lines("loaded.csv"))
		s.Rota("retry", id, "--from", "load", "--wait")
		require.Equal(t, []string{"run", id}, s.Lines("loaded.csv"))
		exporters += ranOn(s.Show(id), "export")
	}
	require.Equal(t, "aba", exporters, "first steps still spread")
}

func TestAStepWaitsForItsFullWorkerAndMovesWhenThatIsLost(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t, "--lost-after", "10s")
	workers := apart(s, "--capacity", "1")
	s.Apply("hog", "steps: {s: {group: etl, route: first, run: sleep 600}}")
	s.Apply("orders", `
defaults: {group: etl}
steps:
  export: {run: 'true'}
  gate: {needs: export, approve: Load?}
  load: {needs: gate, run: 'true'}`)
	id := s.Rota("trigger", "orders")
	s.AwaitStep(id, "gate", model.Waiting)
	s.AwaitStep(s.Rota("trigger", "hog"), "s", model.Running)
	s.Rota("approve", id, "gate")
	require.Contains(t, s.AwaitStep(id, "load", model.Waiting).Reason, "worker a, which ran the steps before it,")

	workers["a"].Kill()
	require.Equal(t, "b", ranOn(s.Await(id, model.Succeeded), "load"))
	require.Contains(t, s.Rota("logs", id), "it moves to worker b, since worker a, which ran the steps before it, is lost")
}

func TestAfterAMoveBuiltInStepsRefuseOldRelativeFiles(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	t.Cleanup(receiver.Close)
	s := rotatest.Serve(t)
	apart(s)
	yesterday := time.Now().AddDate(0, 0, -1)
	for name, text := range map[string]string{"b/orders.csv": "id\n1\n", "b/orders.db": "", "a/rates.csv": "id\n1\n"} {
		require.NoError(t, os.Chtimes(s.Write(name, text), yesterday, yesterday))
	}
	copyOf := func(file string) string { return "uses: copy, with: {from: {file: " + file + "}, to: {file: out.csv}}" }
	s.Apply("orders", `
defaults: {group: etl}
steps:
  export: {run: 'printf "id\n2\n" | tee orders.csv ../b/shared.csv'}
  unmoved: {needs: export, `+copyOf("rates.csv")+`}
  gate: {needs: unmoved, approve: Load?}
  copy: {needs: gate, `+copyOf("orders.csv")+`}
  http: {needs: gate, uses: http, with: {url: "`+receiver.URL+`", body_file: orders.csv}}
  sql: {needs: gate, uses: sql, with: {db: "sqlite:orders.db", query: SELECT 1}}
  script: {needs: gate, run: 'true'}
  later: {needs: script, `+copyOf("orders.csv")+`}
  allowed: {needs: gate, old_files: allow, `+copyOf("orders.csv")+`}
  absolute: {needs: gate, `+copyOf(s.Path("b/orders.csv"))+`}
  fresh: {needs: gate, `+copyOf("shared.csv")+`}`)
	id := s.Rota("trigger", "orders")
	s.AwaitStep(id, "gate", model.Waiting)
	s.Rota("workers", "disable", "etl", "a")
	s.Rota("approve", id, "gate")
	run := s.Await(id, model.Failed)
	for _, step := range []string{"copy", "http", "sql", "later"} {
		require.Regexp(t, `orders\.\w+ on worker b was last changed at .* ran on a, .* old_files: allow`, run.Step(step).Reason, step)
	}
	for _, step := range []string{"allowed", "absolute", "fresh"} {
		require.Equal(t, model.Succeeded, run.Step(step).State, step)
	}

	s.Try("retry", id, "--from", "fresh", "--wait")
	require.Equal(t, model.Succeeded, s.Show(id).Step("fresh").State, "a retry does not make the run's own files old")

	s.Rota("workers", "enable", "etl", "a")
	s.Rota("retry", id, "--from", "script", "--wait")
	require.Equal(t, "a", ranOn(s.Show(id), "copy"))
}
