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

// At each release: go test -tags record ./e2e/data -run Record -record VERSION
func TestRecordThisVersion(t *testing.T) {
	require.NotEmpty(t, *record)
	s := rotatest.Serve(t)
	s.Typing("hunter22").Rota("secret", "set", "KEY")
	s.Typing("a long password").Rota("user", "create", "ann", "--role", "viewer")
	status, reply := s.API("POST", "/definitions", applyRequest(t, map[string]string{
		"/dags/one.yaml": "kind: pool\nslots: 1", "/dags/everything.yaml": everything + "retention: 36500d",
		"/dags/small.yaml": "retention: 36500d\nsteps: {a: {wait: {for: 10ms}}}", "/dags/yearly.yaml": "schedule: '0 0 1 1 *'\nsteps: {a: {wait: {for: 1s}}}",
	}))
	require.Equal(t, 200, status, reply)
	waiting := func(last string) string {
		id := s.Rota("trigger", "everything", "-p", "last="+last)
		s.AwaitStep(id, "ask", model.Waiting)
		return id
	}
	save := func(name, id string, state model.State) {
		s.Await(id, state)
		path := "/temporal/api/v1/namespaces/rota/workflows/" + url.PathEscape(id+"/1") + "/history?historyEventFilterType=HISTORY_EVENT_FILTER_TYPE_ALL_EVENT"
		var text string
		rotatest.Eventually(t, "the workflow has closed", func() bool {
			_, text = s.Request("GET", path, "", "Authorization", "Bearer "+s.AdminToken())
			return closed.MatchString(text)
		})
		require.NoError(t, os.WriteFile(filepath.Join(rotatest.Root(), "workflows", "testdata", *record+"-"+name+".json"), historyOf(t, text), 0o644))
	}
	id := waiting("approve")
	s.Rota("approve", id, "ask")
	save("succeeded", id, model.Succeeded)
	id = waiting("reject")
	s.Rota("approve", id, "ask", "--reject")
	save("failed", id, model.Failed)
	id = waiting("hang")
	s.Rota("approve", id, "ask")
	s.AwaitStep(id, "after", model.Running)
	s.Rota("cancel", id)
	save("cancelled", id, model.Cancelled)

	waiting("open")
	s.Rota("trigger", "everything", "-p", "last=queued")
	s.Rota("backup", filepath.Join(rotatest.Root(), "e2e", "data", "testdata", *record+".tar.gz"), "--force")
}

var closed = regexp.MustCompile(`WORKFLOW_EXECUTION_(COMPLETED|FAILED|CANCELED)`)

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
