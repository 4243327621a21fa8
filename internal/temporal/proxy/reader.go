package proxy

import (
	"context"

	"go.temporal.io/api/operatorservice/v1"
	ws "go.temporal.io/api/workflowservice/v1"
)

const (
	workflowService = "/temporal.api.workflowservice.v1.WorkflowService/"
	operatorService = "/temporal.api.operatorservice.v1.OperatorService/"
)

// readerRules is what the Web UI may call.
var readerRules = map[string]rule{
	workflowService + "DescribeNamespace": unary(describeNamespace),
	workflowService + "ListNamespaces":    unary(listNamespaces),

	workflowService + "GetSystemInfo":                      pass[ws.GetSystemInfoRequest, ws.GetSystemInfoResponse](),
	workflowService + "GetClusterInfo":                     pass[ws.GetClusterInfoRequest, ws.GetClusterInfoResponse](),
	workflowService + "ListWorkflowExecutions":             pass[ws.ListWorkflowExecutionsRequest, ws.ListWorkflowExecutionsResponse](),
	workflowService + "CountWorkflowExecutions":            pass[ws.CountWorkflowExecutionsRequest, ws.CountWorkflowExecutionsResponse](),
	workflowService + "DescribeWorkflowExecution":          pass[ws.DescribeWorkflowExecutionRequest, ws.DescribeWorkflowExecutionResponse](),
	workflowService + "GetWorkflowExecutionHistory":        pass[ws.GetWorkflowExecutionHistoryRequest, ws.GetWorkflowExecutionHistoryResponse](),
	workflowService + "GetWorkflowExecutionHistoryReverse": pass[ws.GetWorkflowExecutionHistoryReverseRequest, ws.GetWorkflowExecutionHistoryReverseResponse](),
	workflowService + "QueryWorkflow":                      pass[ws.QueryWorkflowRequest, ws.QueryWorkflowResponse](),
	workflowService + "DescribeTaskQueue":                  pass[ws.DescribeTaskQueueRequest, ws.DescribeTaskQueueResponse](),
	workflowService + "ListWorkers":                        pass[ws.ListWorkersRequest, ws.ListWorkersResponse](),
	workflowService + "CountWorkers":                       pass[ws.CountWorkersRequest, ws.CountWorkersResponse](),
	workflowService + "DescribeWorker":                     pass[ws.DescribeWorkerRequest, ws.DescribeWorkerResponse](),

	// Rota uses none of these, but the UI's menu links to their lists.
	workflowService + "ListSchedules":           pass[ws.ListSchedulesRequest, ws.ListSchedulesResponse](),
	workflowService + "CountSchedules":          pass[ws.CountSchedulesRequest, ws.CountSchedulesResponse](),
	workflowService + "ListBatchOperations":     pass[ws.ListBatchOperationsRequest, ws.ListBatchOperationsResponse](),
	workflowService + "ListWorkerDeployments":   pass[ws.ListWorkerDeploymentsRequest, ws.ListWorkerDeploymentsResponse](),
	workflowService + "ListActivityExecutions":  pass[ws.ListActivityExecutionsRequest, ws.ListActivityExecutionsResponse](),
	workflowService + "CountActivityExecutions": pass[ws.CountActivityExecutionsRequest, ws.CountActivityExecutionsResponse](),

	operatorService + "ListSearchAttributes": pass[operatorservice.ListSearchAttributesRequest, operatorservice.ListSearchAttributesResponse](),
	// Endpoints belong to no namespace, so the list is always empty.
	operatorService + "ListNexusEndpoints": ignore[operatorservice.ListNexusEndpointsRequest, operatorservice.ListNexusEndpointsResponse](),
}

func describeNamespace(ctx context.Context, c call, req *ws.DescribeNamespaceRequest, resp *ws.DescribeNamespaceResponse) error {
	if req.GetId() != "" {
		return denied("ask for a namespace by name, not by ID")
	}
	err := c.forward(ctx, req, resp)
	if info := resp.GetNamespaceInfo(); info != nil {
		info.Name = c.cfg.Namespace
	}
	return err
}

// listNamespaces lists ours alone, whatever else the server holds.
func listNamespaces(ctx context.Context, c call, _ *ws.ListNamespacesRequest, resp *ws.ListNamespacesResponse) error {
	ours := new(ws.DescribeNamespaceResponse)
	resp.Namespaces = append(resp.Namespaces, ours)
	c.method = workflowService + "DescribeNamespace"
	return describeNamespace(ctx, c, &ws.DescribeNamespaceRequest{Namespace: c.cfg.Namespace}, ours)
}
