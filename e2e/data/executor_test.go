package data_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

// Recorded data holds its executor's address, so that is fixed, below the ports that other tests pick.
const (
	serverExecutor  = "127.0.0.1:9781"
	clusterExecutor = "127.0.0.1:9782"
	executorToken   = "token-of-billing"
)

// An executor is one of XXL-JOB 2.3 that is always busy, and notes what it is asked.
type executor struct {
	address string

	mu    sync.Mutex
	asked map[string][]job
}

type job struct {
	Handler string `json:"executorHandler"`
	LogID   int64  `json:"logId"`
}

func listenAsExecutor(t testing.TB, address string) *executor {
	var listener net.Listener
	rotatest.Eventually(t, address+" is free", func() bool {
		var err error
		listener, err = net.Listen("tcp", address)
		return err == nil
	})
	e := &executor{address: address, asked: map[string][]job{}}
	server := &http.Server{Handler: e}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return e
}

func (e *executor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var j job
	_ = json.NewDecoder(r.Body).Decode(&j) // A beat has no job.
	e.mu.Lock()
	defer e.mu.Unlock()
	e.asked[r.URL.Path] = append(e.asked[r.URL.Path], j)
	switch r.URL.Path {
	case "/idleBeat":
		_, _ = io.WriteString(w, `{"code": 500, "msg": "busy"}`)
	case "/log":
		_, _ = io.WriteString(w, `{"code": 200, "content": {"toLineNum": 0, "logContent": ""}}`)
	default:
		_, _ = io.WriteString(w, `{"code": 200}`)
	}
}

func (e *executor) calls(path string) []job {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.asked[path])
}

func (e *executor) register(s *rotatest.Server) {
	postAsExecutor(s, "registry", `{"registryGroup": "EXECUTOR", "registryKey": "billing", "registryValue": "http://`+e.address+`/"}`)
}

func callBack(s *rotatest.Server, logID int64, message string) {
	postAsExecutor(s, "callback", fmt.Sprintf(`[{"logId": %d, "logDateTim": 1, "handleCode": 200, "handleMsg": %q}]`, logID, message))
}

func postAsExecutor(s *rotatest.Server, path, body string) {
	s.T.Helper()
	_, reply := s.Request("POST", "/xxl-job-admin/api/"+path, body,
		"Content-Type", "application/json", "User-Agent", "Java/17", "XXL-JOB-ACCESS-TOKEN", executorToken)
	require.Contains(s.T, reply, `"code":200`)
}
