package core_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

func peakMB(t *testing.T, pid int) (mb int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &mb)
	require.NoError(t, err)
	return mb >> 10
}

func TestRefusingLargeRequestsTakesNoMemory(t *testing.T) {
	t.Parallel()
	const size = 300 << 20
	s := rotatest.Serve(t)
	s.Typing("the executors' token").Rota("secret", "set", "TOKEN")
	s.Apply("billing", "kind: group\nxxl_job:\n  token: ${{ secrets.TOKEN }}\n")
	admin, worker := s.AdminToken(), s.Rota("token", "create", "w", "--role", "worker", "--group", "etl")
	// HTTP/2 gives the answer to a request that is still being sent, and HTTP/1 may only hang up.
	transport := &http.Transport{Protocols: new(http.Protocols), DisableKeepAlives: true}
	transport.Protocols.SetUnencryptedHTTP2(true)
	post := func(path, token, kind string, length int64, start []byte) (answer string) {
		request, _ := http.NewRequest(http.MethodPost, s.URL+path, io.LimitReader(io.MultiReader(bytes.NewReader(start), spaces{}), max(length, -length)))
		request.ContentLength = max(length, -1)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {kind}, "Xxl-Job-Access-Token": {"the executors' token"}}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", string(body), response.Trailer, response.Header["Grpc-Message"])
	}

	const json, form = "application/json", "application/x-www-form-urlencoded"
	const poll = "/temporal.api.workflowservice.v1.WorkflowService/PollActivityTaskQueue"
	before := peakMB(t, s.PID())
	var all sync.WaitGroup
	for _, to := range []struct {
		path, token, kind, want string
		start                   []byte
	}{
		{"/api/v1/definitions", admin, json, "^413", nil},
		{"/api/v1/definitions", "wrong", json, "^401", nil},
		{"/api/v1/dags/any/runs", admin, json, "^413", nil},
		{"/api/v1/events/any", admin, json, "^413", nil},
		{"/api/v1/worker/report", worker, json, "^413", nil},
		{"/signin", "", form, "the most is", nil},
		{"/drafts/dag", admin, form, "the most is", nil},
		{"/api/callback", "", json, "the most is", nil},
		{poll, worker, "application/grpc", "larger than max", binary.BigEndian.AppendUint32([]byte{0}, size-5)},
	} {
		for _, length := range []int64{size, size, size, -size, -size, -size} { // A negative one is not stated.
			all.Go(func() { assert.Regexp(t, to.want, post(to.path, to.token, to.kind, length, to.start), to.path) })
		}
	}
	all.Go(func() { assert.Regexp(t, "^403", post("/api/v1/definitions", worker, json, 200<<20, nil)) })
	all.Wait()
	grown := peakMB(t, s.PID()) - before
	t.Logf("the peak grew by %d MB from %d", grown, before)
	require.Less(t, grown, 150)

	// These two read a list of up to 64 MiB before their stream, one request at a time.
	for range 4 {
		all.Go(func() { assert.Regexp(t, "^422", post("/api/v1/definitions/with-content", admin, json, size, nil)) })
		all.Go(func() { assert.Regexp(t, "^422", post("/api/v1/worker/files/store", worker, json, size, nil)) })
	}
	all.Wait()
	grown = peakMB(t, s.PID()) - before
	t.Logf("with streams it grew by %d MB", grown)
	require.Less(t, grown, 800)

	require.Less(t, len(post("/api/v1/definitions", admin, json, 5<<20, []byte("not JSON"))), 1000)
	require.Regexp(t, "^200", post("/api/v1/definitions", admin, json, 5<<20, []byte(`{"files": []}`)))
}
