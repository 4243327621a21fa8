package console_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/rota/rota/e2e/rotatest"
)

// webUI asks what the Temporal Web UI's pages ask.
type webUI struct {
	t *testing.T
	s *rotatest.Server
}

func (w webUI) try(method, path string, reply proto.Message) (status int) {
	w.t.Helper()
	status, text := w.s.Request(method, "/temporal/api/v1/namespaces/rota/workflows"+path, "", "Authorization", "Bearer "+w.s.AdminToken())
	if status != http.StatusNotFound {
		require.Equal(w.t, http.StatusOK, status, text)
		require.NoError(w.t, protojson.Unmarshal([]byte(text), reply))
	}
	return status
}

func (w webUI) ask(method, path string, reply proto.Message) {
	w.t.Helper()
	require.Equal(w.t, http.StatusOK, w.try(method, path, reply), path)
}

// pathOf escapes twice, as the pages do.
func pathOf(workflowID string) string { return "/" + url.PathEscape(url.PathEscape(workflowID)) }

func (w webUI) has(workflowID string) bool {
	w.t.Helper()
	return w.try(http.MethodGet, pathOf(workflowID), &workflowservice.DescribeWorkflowExecutionResponse{}) == http.StatusOK
}

// closed waits until a workflow has closed, which is just after its run.
func (w webUI) closed(workflowID string) *workflow.WorkflowExecutionInfo {
	w.t.Helper()
	var reply workflowservice.DescribeWorkflowExecutionResponse
	rotatest.Eventually(w.t, workflowID+" closes", func() bool {
		w.ask(http.MethodGet, pathOf(workflowID), &reply)
		return reply.GetWorkflowExecutionInfo().GetCloseTime() != nil
	})
	return reply.GetWorkflowExecutionInfo()
}

func (w webUI) list(query string) (workflowIDs []string) {
	w.t.Helper()
	var reply workflowservice.ListWorkflowExecutionsResponse
	w.ask(http.MethodGet, "?query="+url.QueryEscape(query), &reply)
	for _, info := range reply.GetExecutions() {
		workflowIDs = append(workflowIDs, info.GetExecution().GetWorkflowId())
	}
	return workflowIDs
}

// lists waits until a query finds just these.
func (w webUI) lists(query string, workflowIDs ...string) {
	w.t.Helper()
	slices.Sort(workflowIDs)
	rotatest.Eventually(w.t, "the list is right for "+query, func() bool {
		return slices.Equal(slices.Sorted(slices.Values(w.list(query))), workflowIDs)
	})
}

// history is that of a workflow once it has closed.
func (w webUI) history(workflowID string) []*history.HistoryEvent {
	w.t.Helper()
	w.closed(workflowID)
	var reply workflowservice.GetWorkflowExecutionHistoryResponse
	w.ask(http.MethodGet, pathOf(workflowID)+"/history", &reply)
	require.Empty(w.t, reply.GetNextPageToken())
	return reply.GetHistory().GetEvents()
}

// everything is all that the histories hold, in the wire format, where payloads are plain text.
func (w webUI) everything(workflowIDs ...string) (text string) {
	w.t.Helper()
	for _, id := range workflowIDs {
		wire, err := proto.Marshal(&history.History{Events: w.history(id)})
		require.NoError(w.t, err)
		text += string(wire)
	}
	return text
}

func (w webUI) currentDetails(workflowID string) string {
	w.t.Helper()
	var reply workflowservice.QueryWorkflowResponse
	w.ask(http.MethodPost, pathOf(workflowID)+"/query/__temporal_workflow_metadata", &reply)
	return decode[struct{ CurrentDetails string }](w.t, reply.GetQueryResult().GetPayloads()[0]).CurrentDetails
}

func decode[T any](t *testing.T, payload *common.Payload) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(payload.GetData(), &value), "%s", payload.GetData())
	return value
}
