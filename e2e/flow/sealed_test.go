package flow_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
)

// exporting outputs a path that holds the password of DWH. No DAG's file may hold it, since those are stored too.
const exporting = `
steps:
  export:
    env: {DSN: "${{ secrets.DWH }}"}
    run: |
      user=$(cat "$WORK/user")
      printf '%s\n' "path=out/$user/x.csv" "${user}_rows=7" "list=[\"$user/a\", \"other/b\"]" plain=42 > "$ROTA_OUTPUT"
`

func serveWithDWH(t *testing.T, password string, flags ...string) *rotatest.Server {
	s := rotatest.Serve(t)
	s.Write("user", password)
	s.Typing("postgres://loader:" + password + "@db/dwh").Rota(append([]string{"secret", "set", "DWH"}, flags...)...)
	return s
}

// requireNowhere stops the server, and searches all that it has shown and stored.
func requireNowhere(s *rotatest.Server, word string) {
	seen := s.Rota("audit")
	for _, run := range rotatest.JSON[[]model.Run](s.User, "runs", "--limit", "0") {
		status, page := s.Request("GET", "/runs/"+run.ID+"?step=*", "", "Authorization", "Bearer "+s.AdminToken())
		require.Equal(s.T, 200, status)
		seen += page + s.Rota("show", run.ID, "--json") + s.Rota("logs", run.ID)
	}
	s.Kill()
	require.NoError(s.T, filepath.WalkDir(s.Path("data"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		seen += string(content)
		return err
	}))
	seen = strings.ToLower(seen + s.Output())
	if i := strings.Index(seen, word); i >= 0 {
		s.T.Fatalf("found %q", seen[max(0, i-200):min(len(seen), i+200)])
	}
}

func TestOutputsThatHoldASecretArriveUnchangedAndAreShownMasked(t *testing.T) {
	t.Parallel()
	s := serveWithDWH(t, "walrus")
	const takes = "params: {path: {}, parts: {type: list}}\nsteps: {a: {run: 'echo $PARAM_PATH $PARAM_PARTS | tee $WORK/$ROTA_DAG'}}\n"
	const gives = `params: {path: "${{ steps.export.outputs.path }}", parts: "${{ replace(steps.export.outputs.path, '/', ',') }}"}`
	s.Apply("called", takes+`outputs: {loud: "${{ upper(params.path) }}"}`)
	s.Apply("child", takes)
	s.Apply("sealed", exporting+`
  load:
    needs: export
    route: {strategy: consistent_hash, key: "${{ steps.export.outputs.path }}"}
    env: {P: "${{ steps.export.outputs.path }}", CUT: "${{ steps.export.outputs.path[4:9] }}", ALL: "${{ keys(steps.export.outputs) }}"}
    run: 'echo $P $CUT $ALL | tee $WORK/load; echo "again=$P" > $ROTA_OUTPUT'
  each:
    needs: export
    for_each: ${{ map(fromJSON(steps.export.outputs.list), upper(#)) }}
    max_parallel: 1
    run: echo $ROTA_ITEM | tee -a $WORK/each
  call: {needs: export, call: {dag: called, `+gives+`}}
  ask: {needs: call, approve: {message: "Load ${{ steps.call.outputs.loud }}?"}}
  event: {needs: load, wait: {event: loaded, key: "${{ upper(steps.load.outputs.again) }}"}, timeout: 1ms, continue_on_error: true}
  file: {needs: export, wait: {file: "${{ replace(steps.export.outputs.path, 'x.csv', '*.csv') }}", stable_for: 0s}}
  last:
    needs: [ask, file]
    env: {P: "${{ steps.call.outputs.loud }} ${{ steps.file.outputs.path }} ${{ run.last_outputs.path ?? 'none' }}"}
    run: echo $P | tee $WORK/last
outputs: {path: "${{ steps.load.outputs.again }}"}
children: [{dag: child, `+gives+`}]`)

	for i, last := range []string{"none", "out/walrus/x.csv"} {
		id := s.Rota("trigger", "sealed")
		require.Equal(t, "waiting for approval: Load OUT/***/X.CSV?", s.AwaitStep(id, "ask", model.Waiting).Reason)
		if i == 0 {
			require.Equal(t, "waiting for the file "+s.Path("out/***/*.csv"), s.AwaitStep(id, "file", model.Waiting).Reason)
			s.Write("out/walrus/x.csv", "")
		}
		s.Rota("approve", id, "ask")
		run := s.Await(id, model.Succeeded)
		require.Equal(t, "OUT/WALRUS/X.CSV "+s.Path("out/walrus/x.csv")+" "+last+"\n", s.Read("last"))
		require.Equal(t, `out/walrus/x.csv walru ["list","path","plain","walrus_rows"]`+"\n", s.Read("load"))
		require.Regexp(t, `^out/\*\*\*/x.csv \*\*\* `, s.Rota("logs", id, "load"))
		require.Equal(t, model.Params{"path": "out/***/x.csv", "***_rows": "7", "list": `["***/a", "other/b"]`, "plain": "42"}, run.Step("export").Outputs.Params())
		require.Equal(t, model.Params{"path": "out/***/x.csv"}, run.Outputs.Params())
		require.Equal(t, `"***/A"`, run.Step("each").Parts[0].Item)
		require.Equal(t, `"OTHER/B"`, run.Step("each").Parts[1].Item)
		require.Contains(t, run.Step("event").Reason, `"OUT/***/X.CSV"`)
		require.Len(t, run.Children, 2)
		for _, brief := range run.Children {
			child := s.Await(brief.ID, model.Succeeded)
			require.Equal(t, model.Params{"path": "out/***/x.csv", "parts": `["out","***","x.csv"]`}, child.Params)
			s.Rota("retry", child.ID, "--from", "a", "--wait")
			require.Equal(t, `out/walrus/x.csv ["out","walrus","x.csv"]`+"\n", s.Read(child.DAG))
		}
	}
	require.Equal(t, []string{"WALRUS/A", "OTHER/B", "WALRUS/A", "OTHER/B"}, s.Lines("each"))
	requireNowhere(s, "walru")
}

func TestErrorsGiveNoSealedValueAway(t *testing.T) {
	t.Parallel()
	s := serveWithDWH(t, "walrus")
	s.Apply("typed", "params: {n: {type: int}}\nsteps: {a: {run: 'true'}}")
	s.Apply("errs", strings.ReplaceAll(exporting+`
  number: {needs: export, env: {N: "${{ int(upper(PATH)) }}"}, run: "true"}
  piece: {needs: export, env: {N: "${{ int(PATH[4:9]) }}"}, run: "true"}
  hint: {needs: export, env: {N: "${{ steps.export.outputs.walxxs_rows }}"}, run: "true"}
  condition: {needs: export, if: "PATH", run: "true"}
  items: {needs: export, for_each: "${{ PATH }}", run: "true"}
  until: {needs: export, wait: {until: "${{ PATH }}"}}
  url: {needs: export, wait: {file: "${{ PATH[4:10] }}://x"}}
  shard: {needs: export, shards: {count: 1, strategy: "${{ PATH }}"}, run: "true"}
  call: {needs: export, call: {dag: typed, params: {n: "${{ PATH }}"}}}
  request: {needs: export, uses: http, with: {url: "http://127.0.0.1:1", body_file: "${{ upper(PATH) }}"}}
children: [{dag: typed, on: always, params: {n: "${{ PATH }}"}}]`, "PATH", "steps.export.outputs.path"))
	run := s.Await(s.Rota("trigger", "errs"), model.Failed)
	for _, step := range []string{"condition", "items", "until", "shard", "call"} {
		require.Contains(t, run.Step(step).Reason, "out/***/x.csv", step)
	}
	require.Contains(t, run.Step("number").Reason, "OUT/***/X.CSV")
	require.Contains(t, run.Step("request").Reason, "OUT/***/X.CSV")
	require.Contains(t, run.Step("piece").Reason, "could give away the secret DWH")
	require.Contains(t, run.Step("hint").Reason, "has no value")
	require.Contains(t, s.Runs("typed")[0].Reason, `must be a whole number, not "out/***/x.csv"`)
	requireNowhere(s, "walru")
}

func TestAGroupThatMayNotUseASecretGetsNoValueThatHoldsIt(t *testing.T) {
	t.Parallel()
	s := serveWithDWH(t, "etl", "--group", "local")
	s.Worker("other", "a")
	s.Apply("called", "params: {path: {}}\nsteps: {a: {group: other, run: 'echo $PARAM_PATH >> $WORK/got'}}")
	s.Apply("groups", exporting+`
  plain: {needs: export, group: other, if: "steps.export.outputs.path != ''", env: {N: "${{ steps.export.outputs.plain }}"}, run: echo $N > $WORK/plain}
  env: {needs: export, group: other, env: {P: "${{ upper(steps.export.outputs.path) }}"}, run: echo $P >> $WORK/got}
  each: {needs: export, group: other, for_each: ["${{ steps.export.outputs.etl_rows }}"], run: echo $ROTA_ITEM >> $WORK/got}
  call: {needs: export, call: {dag: called, params: {path: "${{ steps.export.outputs.path }}"}}}`)
	id := s.Rota("trigger", "groups")
	refused := func() {
		run := s.Await(id, model.Failed)
		for _, step := range []string{"env", "each", "call"} {
			require.Regexp(t, "the secret DWH.* only for the groups local, not other", run.Step(step).Reason)
		}
		require.NoFileExists(t, s.Path("got"))
	}
	refused()
	require.Equal(t, "42\n", s.Read("plain"))

	s.Rota("secret", "delete", "DWH")
	s.Rota("retry", id)
	refused()

	s.Typing("postgres://loader:changed@db/dwh").Rota("secret", "set", "DWH", "--group", "local", "--group", "other")
	s.Rota("retry", id, "--wait")
	require.ElementsMatch(t, []string{"OUT/ETL/X.CSV", "7", "out/etl/x.csv"}, s.Lines("got"))
}

func TestASealedValueOutlivesItsSecret(t *testing.T) {
	t.Parallel()
	s := serveWithDWH(t, "walrus")
	s.Apply("source", exporting+`outputs: {path: "${{ steps.export.outputs.path }}"}`)
	s.Apply("later", `
steps:
  source: {wait: {dag: source}}
  load: {needs: source, env: {P: "${{ steps.source.outputs.path }}"}, run: 'echo $P | tee $WORK/got; echo "p=$P" > $ROTA_OUTPUT'}`)
	s.Rota("trigger", "source", "--wait")
	for _, change := range [][]string{{"secret", "set", "DWH"}, {"secret", "delete", "DWH"}} {
		s.Typing("postgres://loader:changed@db/dwh").Rota(change...)
		s.Write("got", "")
		require.Equal(t, "out/***/x.csv", s.Rota("logs", s.Rota("trigger", "later", "--wait"), "load"))
		require.Equal(t, "out/walrus/x.csv\n", s.Read("got"))
	}
	requireNowhere(s, "walrus")
}

func TestAWaitFindsTheEventOfASealedKey(t *testing.T) {
	t.Parallel()
	s := serveWithDWH(t, "etl")
	s.Apply("keyed", exporting+`
  event: {needs: export, wait: {event: loaded, key: "${{ steps.export.outputs.path }}"}}
  after: {needs: event, env: {K: "${{ steps.event.outputs.key }} ${{ steps.event.outputs.payload.n }}"}, run: echo $K | tee $WORK/got}`)
	id := s.Rota("trigger", "keyed")
	s.AwaitStep(id, "event", model.Waiting)
	s.Rota("event", "loaded", "--key", "out/***/x.csv", "--payload", `{"n": 1}`)
	s.Rota("event", "loaded", "--key", "out/etl/x.csv", "--payload", `{"n": 2}`)
	s.Await(id, model.Succeeded)
	require.Equal(t, "out/etl/x.csv 2\n", s.Read("got"))
	require.Equal(t, "out/***/x.csv 2", s.Rota("logs", id, "after"))
}

func TestWatermarksGoByTheTrueValuesOfSealedParameters(t *testing.T) {
	t.Parallel()
	s := rotatest.Serve(t)
	s.Apply("inc", `
params: {table: {separates: true}}
steps: {a: {wait: {for: 1ms}}}
outputs: {runs: "${{ (run.last_outputs.runs ?? 0) + 1 }}"}`)
	s.Apply("caller", `
steps:
  name: {env: {T: "${{ secrets.TABLE }}"}, run: echo "table=$T" > $ROTA_OUTPUT}
  inc: {needs: name, call: {dag: inc, params: {table: "${{ steps.name.outputs.table }}"}}}`)
	runsOf := func(table string) string {
		s.Typing(table).Rota("secret", "set", "TABLE")
		return model.Text(s.Show(s.Rota("trigger", "caller", "--wait")).Step("inc").Outputs["runs"])
	}
	require.Equal(t, []string{"1", "1", "2"}, []string{runsOf("orders"), runsOf("users"), runsOf("orders")})
	require.Equal(t, "3", model.Text(s.Show(s.Rota("trigger", "inc", "-p", "table=orders", "--wait")).Outputs["runs"]))
}
