package embedded

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/temporal/ui"
)

func TestUI(t *testing.T) {
	const (
		api       = "/temporal/api/v1"
		namespace = api + "/namespaces/rota"
		workflow  = namespace + "/workflows/run%2F1"
	)
	s := startSite(t)
	run := execute(t, s.Server, "run/1", stepWorkflow, workflowQueue, "hello")
	requireResult(t, run, "hello")
	awaitCount(t, s.Server, `RotaDag = "orders"`, 1)
	send := func(token, method, path string, header http.Header) *httptest.ResponseRecorder {
		r := httptest.NewRequestWithContext(testContext(t), method, path, strings.NewReader("{}"))
		if header != nil {
			r.Header = header
		}
		w := httptest.NewRecorder()
		s.ui.Handler(token).ServeHTTP(w, r)
		return w
	}

	t.Run("reads", func(t *testing.T) {
		filter, err := url.Parse(ui.FilterPath("RotaDag", "orders"))
		require.NoError(t, err)
		awkward, err := url.Parse(ui.FilterPath("RotaDag", `a "b" \ & c`))
		require.NoError(t, err)
		for path, want := range map[string]string{
			api + "/settings":                            `"DisableWriteActions":true`,
			api + "/cluster-info":                        "serverVersion",
			api + "/system-info":                         "capabilities",
			api + "/namespaces":                          `"rota"`,
			namespace + "/worker-count":                  "{",
			namespace + "/search-attributes":             "RotaDag",
			namespace + "/workflows?" + filter.RawQuery:  "run/1",
			namespace + "/workflows?" + awkward.RawQuery: "{}",
			workflow:              "WORKFLOW_EXECUTION_STATUS_COMPLETED",
			workflow + "/history": "EVENT_TYPE_ACTIVITY_TASK_COMPLETED",
			workflow + "/run/" + run.GetRunID() + "/history.json": "event_id",
		} {
			w := send("reader", http.MethodGet, path, http.Header{"Authorization": {"Bearer replaced"}})
			require.Equal(t, http.StatusOK, w.Code, "%s: %s", path, w.Body)
			require.Contains(t, w.Body.String(), want, path)
		}
		require.NotContains(t, send("reader", http.MethodGet, api+"/namespaces", nil).Body.String(), "temporal-system")
	})
	t.Run("serves the page and its files", func(t *testing.T) {
		w := send("reader", http.MethodGet, model.RunRef{Run: "run", Generation: 1}.WorkflowPath(), nil)
		require.Equal(t, http.StatusOK, w.Code)
		require.Contains(t, w.Body.String(), `base: "/temporal"`)
		require.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'self'")
		script := regexp.MustCompile(`/temporal/_app/[^"]+\.js`).FindString(w.Body.String())
		require.Contains(t, send("reader", http.MethodGet, script, nil).Header().Get("Content-Type"), "javascript")
	})
	t.Run("does not write", func(t *testing.T) {
		require.Equal(t, http.StatusMethodNotAllowed, send("reader", http.MethodPost, workflow+"/terminate", nil).Code)
		crossSite := http.Header{"Sec-Fetch-Site": {"cross-site"}}
		require.Equal(t, http.StatusForbidden, send("reader", http.MethodPost, workflow+"/query/any", crossSite).Code)
	})
	t.Run("shows nothing without a token", func(t *testing.T) {
		w := send("", http.MethodGet, workflow, http.Header{"Authorization": {"Bearer reader"}})
		require.Equal(t, http.StatusUnauthorized, w.Code)
	})
}
