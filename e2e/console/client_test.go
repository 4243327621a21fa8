package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/e2e/rotatest"
)

var escape = url.QueryEscape

// visitor is a browser with no scripts: it keeps cookies, and follows redirects.
type visitor struct {
	t    *testing.T
	base string
	*http.Client
}

type reply struct {
	Status int
	// Path is where the redirects ended, and Text the page with its entities read.
	Path, Text string
	Header     http.Header
}

func newVisitor(t *testing.T, s *rotatest.Server) visitor {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return visitor{t, s.URL, &http.Client{Jar: jar}}
}

// visitorAs signs in by a link, as the holder of a user's token.
func visitorAs(t *testing.T, s *rotatest.Server, u *rotatest.User) visitor {
	v := newVisitor(t, s)
	require.Equal(t, http.StatusOK, v.get(strings.TrimPrefix(u.Rota("ui"), s.URL)).Status)
	return v
}

// send takes headers as pairs of name and value.
func (v visitor) send(method, path, body string, headers ...string) reply {
	v.t.Helper()
	request, err := http.NewRequest(method, v.base+path, strings.NewReader(body))
	require.NoError(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := v.Do(request)
	require.NoError(v.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(v.t, err)
	return reply{response.StatusCode, response.Request.URL.RequestURI(), html.UnescapeString(string(text)), response.Header}
}

func (v visitor) get(path string) reply { v.t.Helper(); return v.send(http.MethodGet, path, "") }

// post takes fields as pairs of name and value.
func (v visitor) post(path string, fields ...string) reply {
	v.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, form.Encode())
}

func (r reply) is(t *testing.T, status int, texts ...string) reply {
	t.Helper()
	_, main, _ := strings.Cut(r.Text, "<main")
	require.Equal(t, status, r.Status, "%s\n%.3000s", r.Path, main)
	for _, text := range texts {
		require.True(t, strings.Contains(r.Text, text), "%s lacks %q:\n%.6000s", r.Path, text, main)
	}
	return r
}
