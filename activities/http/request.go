package httpstep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota/rota/activities"
)

const maxRedirects = 10

func (in *input) request(ctx context.Context, step *activities.Step) (*http.Request, error) {
	text, contentType := in.payload()
	method := http.MethodGet
	if contentType != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(strings.ToUpper(in.Method), method), in.URL, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	if len(in.Query) > 0 {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+url.Values(in.Query).Encode(), "&")
	}
	request.Header.Set("User-Agent", "rota")
	if request.Header.Set("Accept-Encoding", "gzip"); in.savesPacked() {
		request.Header.Set("Accept-Encoding", "identity")
	}
	request.Header.Set("Idempotency-Key", step.IdempotencyKey)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	for name, value := range in.Headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	if request.Header.Get("Range") != "" { // A range of a packed response cannot be unpacked.
		request.Header.Set("Accept-Encoding", "identity")
	}
	request.Host = request.Header.Get("Host")
	if in.BodyFile != nil {
		if err = step.CheckFresh(*in.BodyFile); err == nil {
			err = attach(request, step.Path(*in.BodyFile))
		}
	}
	return request, err
}

// payload returns no content type for a request with no body.
func (in *input) payload() (text, contentType string) {
	switch {
	case in.BodyFile != nil:
		return "", cmp.Or(mime.TypeByExtension(filepath.Ext(*in.BodyFile)), "application/octet-stream")
	case in.Form != nil:
		return url.Values(in.Form).Encode(), "application/x-www-form-urlencoded"
	case !in.hasBody():
		return "", ""
	case json.Unmarshal(in.Body, &text) == nil:
		return text, "text/plain; charset=utf-8"
	}
	return string(in.Body), "application/json"
}

func attach(request *http.Request, path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular(): // It has no size, and so would be sent as empty.
		return activities.NoRetry(activities.Invalid("body_file", "%s is not a regular file", path))
	case info.Size() == 0:
		return nil
	}
	request.ContentLength = info.Size()
	request.GetBody = func() (io.ReadCloser, error) { return os.Open(path) }
	request.Body, err = request.GetBody()
	return err
}

// checkRedirect follows a redirect only if it leaks nothing and the request keeps its meaning.
func (in *input) checkRedirect(next *http.Request, earlier []*http.Request) error {
	first, last, status := earlier[0], earlier[len(earlier)-1], next.Response.StatusCode
	elsewhere := !sameServer(first.URL, next.URL)
	switch {
	case in.expects(status),
		next.Method != last.Method && status != http.StatusSeeOther, // A POST that became a GET would seem to succeed.
		last.ContentLength != 0 && next.ContentLength == 0 && status != http.StatusSeeOther,
		last.URL.Scheme == "https" && next.URL.Scheme != "https",
		elsewhere && next.ContentLength != 0:
		return http.ErrUseLastResponse
	case len(earlier) > maxRedirects:
		return activities.NoRetry(errors.New("too many redirects"))
	}
	next.Header.Del("Referer")
	// net/http drops only the few headers that it knows to be secret, and not for another port or a subdomain.
	if elsewhere {
		for name := range next.Header {
			if !slices.Contains([]string{"Accept", "Accept-Encoding", "User-Agent"}, name) {
				next.Header.Del(name)
			}
		}
	}
	return nil
}

// sameServer counts the move from http to https, on their default ports, as staying.
func sameServer(from, to *url.URL) bool { return strings.EqualFold(from.Host, to.Host) }
