//go:build record

package data_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/protocol"
)

var record = flag.String("record", "", "save this version's data folder and histories under a name, for later versions to open")

// everything takes the workflow down each of its paths, and ends up waiting.
const everything = `
params: {last: approve}
timeout: 36500d
defaults: {dir: /}
steps:
  first: {env: {K: "${{ secrets.KEY }}"}, run: 'echo "key $K"; echo n=7 > $ROTA_OUTPUT'}
  flaky: {needs: first, retry: {attempts: 2, delay: 50ms}, run: '[ $ROTA_ATTEMPT != 1 ]'}
  each: {needs: first, for_each: [1, 2, 3], max_parallel: 2, pool: one, run: "true"}
  never: {if: "false", run: "true"}
  called: {call: small}
  ask: {needs: [flaky, each, called], approve: {expires: 36500d}}
  after: {needs: ask, env: {K: "${{ secrets.KEY }}", N: "${{ steps.first.outputs.n }}"}, run: 'echo $N ${#K}; [ $PARAM_LAST != hang ] || sleep 1000'}
`

// overdue has each kind of timeout, a step that cannot be evaluated, and a child.
const overdue = `
timeout: 5s
children: [{dag: small, on: always}]
steps:
  event: {wait: {event: never}, timeout: 100ms, retry: 2}
  called: {call: slow, timeout: 500ms}
  script: {dir: /, run: sleep 1000, timeout: 100ms}
  broken: {for_each: "${{ 7 }}", run: "true"}
  forever: {wait: {for: 1h}}
`

// At each release: go test -tags record ./e2e/data -run Record -record VERSION
func TestRecordThisVersion(t *testing.T) {
	s := serveEverything(t)
	endEachWay(s)
	awaitApproval(s, "open")
	s.Rota("trigger", "everything", "-p", "last=queued")
	s.Rota("backup", filepath.Join(rotatest.Root(), "e2e", "data", "testdata", *record+".tar.gz"), "--force")
}

// For the histories alone: go test -tags record ./e2e/data -run RecordHistories -record VERSION
func TestRecordHistories(t *testing.T) {
	s := serveEverything(t)
	status, reply := s.API("POST", "/definitions", applyRequest(t, map[string]string{
		"/more/overdue.yaml": overdue, "/more/slow.yaml": "steps: {a: {wait: {for: 1h}}}",
	}))
	require.Equal(t, 200, status, reply)
	runs := endEachWay(s)
	runs[model.TimedOut] = s.Rota("trigger", "overdue")
	s.Await(runs[model.TimedOut], model.TimedOut)

	folder := filepath.Join(rotatest.Root(), "workflows", "testdata")
	require.NoError(t, os.MkdirAll(folder, 0o755))
	for state, id := range runs {
		path := "/temporal/api/v1/namespaces/rota/workflows/" + url.PathEscape(id+"/1") + "/history?historyEventFilterType=HISTORY_EVENT_FILTER_TYPE_ALL_EVENT"
		var text string
		rotatest.Eventually(t, "the workflow has closed", func() bool {
			_, text = s.Request("GET", path, "", "Authorization", "Bearer "+s.AdminToken())
			return closed.MatchString(text)
		})
		require.NoError(t, os.WriteFile(filepath.Join(folder, *record+"-"+string(state)+".json"), historyOf(t, text), 0o644))
	}
}

func serveEverything(t *testing.T) *rotatest.Server {
	require.NotEmpty(t, *record)
	s := rotatest.Serve(t)
	s.Typing("hunter22").Rota("secret", "set", "KEY")
	s.Typing("a long password").Rota("user", "create", "ann", "--role", "viewer")
	status, reply := s.API("POST", "/definitions", applyRequest(t, map[string]string{
		"/dags/one.yaml": "kind: pool\nslots: 1", "/dags/everything.yaml": everything + "retention: 36500d",
		"/dags/small.yaml": "retention: 36500d\nsteps: {a: {wait: {for: 10ms}}}", "/dags/yearly.yaml": "schedule: '0 0 1 1 *'\nsteps: {a: {wait: {for: 1s}}}",
	}))
	require.Equal(t, 200, status, reply)
	return s
}

func awaitApproval(s *rotatest.Server, last string) string {
	id := s.Rota("trigger", "everything", "-p", "last="+last)
	s.AwaitStep(id, "ask", model.Waiting)
	return id
}

// endEachWay makes runs of everything, and returns their IDs by how they have ended.
func endEachWay(s *rotatest.Server) map[model.State]string {
	succeeded := awaitApproval(s, "approve")
	s.Rota("approve", succeeded, "ask")
	s.Await(succeeded, model.Succeeded)

	failed := awaitApproval(s, "reject")
	s.Rota("approve", failed, "ask", "--reject")
	s.Await(failed, model.Failed)

	cancelled := awaitApproval(s, "hang")
	s.Rota("approve", cancelled, "ask")
	s.AwaitStep(cancelled, "after", model.Running)
	s.Rota("cancel", cancelled)
	s.Await(cancelled, model.Cancelled)
	return map[model.State]string{model.Succeeded: succeeded, model.Failed: failed, model.Cancelled: cancelled}
}

var closed = regexp.MustCompile(`EVENT_TYPE_WORKFLOW_EXECUTION_(COMPLETED|FAILED|CANCELED)`)

func applyRequest(t *testing.T, sources map[string]string) string {
	var request protocol.ApplyRequest
	for path, source := range sources {
		request.Files = append(request.Files, protocol.File{Path: path, Source: source})
	}
	text, err := json.Marshal(request)
	require.NoError(t, err)
	return string(text)
}

func historyOf(t *testing.T, reply string) []byte {
	var page struct{ History json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(reply), &page))
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, page.History))
	return append(compact.Bytes(), '\n')
}
