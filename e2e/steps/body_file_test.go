package steps_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

func TestAnUploadThatHasNoFileSendsNothing(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(receiver.Close)
	u := rotatest.NewUser(t)
	require.NoError(t, syscall.Mkfifo(u.Path("pipe"), 0o600))
	output := u.Fails("run", u.Write("dag.yaml", `steps: {send: {for_each: ["", pipe], uses: http, with: {url: "`+receiver.URL+`", body_file: "${{ item }}"}}}`))
	require.Contains(t, output, "body_file: is empty")
	require.Contains(t, output, "pipe is not a regular file")
	require.Zero(t, requests.Load())
}
