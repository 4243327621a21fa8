// Package httpstep is the built-in step http: one request, with its response as outputs or in a file.
package httpstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/stepfiles"
)

// Handler runs the steps that say `uses: http`.
var Handler = activities.Func("http", run)

const defaultTimeout = time.Minute

// net/http sends a request with an Idempotency-Key again when a reused connection breaks.
// Only a step's retry may do that, so no connection is reused. Left to unpack responses, it would unpack a .gz file too.
var transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DisableCompression: true}

func run(ctx context.Context, step *activities.Step, in input) (outputs, error) {
	// The timeout is on silence, so that a large file may take as long as it needs.
	timeout := cmp.Or(in.Timeout, defaultTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(timeout, func() {
		cancel(fmt.Errorf("nothing was sent or received for %s: raise with.timeout to wait longer", timeout))
	})
	defer silence.Stop()
	watch := func(body io.ReadCloser) io.ReadCloser { return watchedBody{body, silence, timeout} }

	request, err := in.request(ctx, step)
	if err != nil {
		return outputs{}, err
	}
	if request.ContentLength > 0 {
		request.Body = watch(request.Body)
	}
	// The rest of a URL often holds a secret.
	target := request.Method + " " + request.URL.Scheme + "://" + request.URL.Host

	client := http.Client{Transport: transport, CheckRedirect: in.checkRedirect}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return outputs{}, fmt.Errorf("%s: %w", target, cmp.Or(context.Cause(ctx), withURL.Err))
	} else if err != nil {
		return outputs{}, err
	}
	defer response.Body.Close()
	step.Log.Info(target, "status", response.StatusCode)

	response.Body = awaitedBody{watchedBody{response.Body, silence, timeout}}
	silence.Stop()
	out, err := in.receive(ctx, response, step)
	if err != nil {
		return outputs{}, fmt.Errorf("%s: %w", target, cmp.Or(context.Cause(ctx), stepfiles.Final(err)))
	}
	return out, nil
}

type watchedBody struct {
	io.ReadCloser
	silence *time.Timer
	timeout time.Duration
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.silence.Reset(b.timeout)
	return b.ReadCloser.Read(p)
}

// An awaitedBody counts only the time spent waiting for it, and not that of storing what has come.
type awaitedBody struct{ watchedBody }

func (b awaitedBody) Read(p []byte) (int, error) {
	defer b.silence.Stop()
	return b.watchedBody.Read(p)
}
