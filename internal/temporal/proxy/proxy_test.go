package proxy

// These tests use a stand-in for Temporal. Those with the real server and SDK
// are in internal/temporal/embedded.

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/taskqueue/v1"
	ws "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

var testKey = []byte("sixteen byte key")

// fakeTemporal holds every poll open, after reporting its headers.
type fakeTemporal struct {
	ws.UnimplementedWorkflowServiceServer
	polls chan metadata.MD
}

func (f fakeTemporal) PollActivityTaskQueue(ctx context.Context, _ *ws.PollActivityTaskQueueRequest) (*ws.PollActivityTaskQueueResponse, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	f.polls <- headers
	<-ctx.Done()
	return nil, ctx.Err()
}

type fixture struct {
	proxy *Proxy
	conn  *grpc.ClientConn
	polls chan metadata.MD
}

func setup(t *testing.T) fixture {
	fake := fakeTemporal{polls: make(chan metadata.MD, 1)}
	upstream := grpc.NewServer()
	ws.RegisterWorkflowServiceServer(upstream, fake)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = upstream.Serve(l) }()
	t.Cleanup(upstream.Stop)

	p, err := New(Config{Conn: dial(t, l), Namespace: "rota", SealKey: testKey, Authorize: authorize})
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(p)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	t.Cleanup(p.Stop)
	return fixture{proxy: p, conn: dial(t, server.Listener), polls: fake.polls}
}

func authorize(_ context.Context, token string) (Access, error) {
	switch token {
	case "reader":
		return Access{ReadOnly: true}, nil
	case "worker":
		return Access{QueuePrefix: "etl/"}, nil
	case "both":
		return Access{ReadOnly: true, QueuePrefix: "etl/"}, nil
	case "neither":
		return Access{}, nil
	case "outage":
		return Access{}, errors.New("database is locked")
	}
	return Access{}, ErrUnknownToken
}

func dial(t *testing.T, l net.Listener) *grpc.ClientConn {
	conn, err := grpc.NewClient(l.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (f fixture) call(authorization, method string, req any) codes.Code {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", authorization, "client-name", "test")
	return status.Code(f.conn.Invoke(ctx, method, req, new(emptypb.Empty)))
}

func (f fixture) poll() codes.Code {
	return f.call("Bearer worker", workflowService+"PollActivityTaskQueue",
		&ws.PollActivityTaskQueueRequest{Namespace: "rota", TaskQueue: &taskqueue.TaskQueue{Name: "etl/w1"}})
}

func TestAuthentication(t *testing.T) {
	f := setup(t)
	for header, want := range map[string]codes.Code{
		"":               codes.Unauthenticated,
		"Bearer":         codes.Unauthenticated,
		"Basic worker":   codes.Unauthenticated,
		"Bearer wrong":   codes.Unauthenticated,
		"Bearer outage":  codes.Unavailable,
		"Bearer neither": codes.PermissionDenied,
		"Bearer both":    codes.PermissionDenied,
		"bearer worker":  codes.Unimplemented, // The stand-in's answer.
	} {
		require.Equal(t, want, f.call(header, workflowService+"GetSystemInfo", new(emptypb.Empty)), header)
	}
}

func TestUnlistedMethodsAreRefused(t *testing.T) {
	f := setup(t)
	methods := []string{"/temporal.server.api.adminservice.v1.AdminService/DescribeCluster"}
	for _, service := range []grpc.ServiceDesc{ws.WorkflowService_ServiceDesc, operatorservice.OperatorService_ServiceDesc} {
		for _, m := range service.Methods {
			methods = append(methods, "/"+service.ServiceName+"/"+m.MethodName)
		}
	}
	for token, rules := range map[string]map[string]rule{"reader": readerRules, "worker": workerRules} {
		for method := range rules {
			require.Contains(t, methods, method)
		}
		for _, method := range methods {
			if rules[method] == nil {
				require.Equal(t, codes.PermissionDenied, f.call("Bearer "+token, method, new(emptypb.Empty)), method)
			}
		}
	}
	for method := range readerRules {
		require.Regexp(t, "/(Get|List|Count|Describe|Query)[A-Za-z]+$", method)
	}
}

func TestOtherNamespacesAreRefused(t *testing.T) {
	f := setup(t)
	for method, req := range map[string]any{
		workflowService + "DescribeNamespace":      &ws.DescribeNamespaceRequest{Namespace: "rota", Id: "another"},
		workflowService + "ListWorkflowExecutions": &ws.ListWorkflowExecutionsRequest{Namespace: "another"},
		operatorService + "ListSearchAttributes":   &operatorservice.ListSearchAttributesRequest{},
	} {
		require.Equal(t, codes.PermissionDenied, f.call("Bearer reader", method, req), method)
	}
}

func TestOpenPollsEndAsUnavailable(t *testing.T) {
	for name, end := range map[string]func(*Proxy){
		"proxy stops":       (*Proxy).Stop,
		"connection closes": func(p *Proxy) { _ = p.cfg.Conn.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t)
			ended := make(chan codes.Code, 1)
			go func() { ended <- f.poll() }()
			select {
			case headers := <-f.polls:
				require.Empty(t, headers.Get("authorization"))
				require.Equal(t, []string{"test"}, headers.Get("client-name"))
			case code := <-ended:
				t.Fatalf("the poll ended early with %v", code)
			}
			end(f.proxy)
			require.Equal(t, codes.Unavailable, <-ended)
			require.Equal(t, codes.Unavailable, f.poll())
		})
	}
}

func TestOwnsQueue(t *testing.T) {
	require.True(t, ownsQueue("etl/", &taskqueue.TaskQueue{Name: "etl/w1", Kind: enums.TASK_QUEUE_KIND_NORMAL}))
	for _, queue := range []*taskqueue.TaskQueue{
		nil,
		{Name: "etl2/w1"},
		{Name: "/_sys/etl/w1/1"},
		{Name: "etl/w1", Kind: enums.TASK_QUEUE_KIND_STICKY},
		{Name: "etl/w1", Kind: enums.TASK_QUEUE_KIND_WORKER_COMMANDS},
		{Name: "etl/w1", NormalName: "ml/w1"},
	} {
		require.False(t, ownsQueue("etl/", queue), queue)
	}
	require.False(t, ownsQueue("/", &taskqueue.TaskQueue{Name: "/_sys/ml/w1/1"}))
}

func TestSeal(t *testing.T) {
	good := seal(testKey, "etl/", []byte("task"))
	token, ok := unseal(testKey, "etl/", good)
	require.True(t, ok)
	require.Equal(t, "task", string(token))

	for name, bad := range map[string][]byte{
		"empty":         nil,
		"bare":          []byte("task"),
		"altered":       []byte(strings.Replace(string(good), "task", "mask", 1)),
		"another group": seal(testKey, "ml/", []byte("task")),
		"another key":   seal([]byte("a different key!"), "etl/", []byte("task")),
		"shifted":       seal(testKey, "etl", []byte("/task"))[1:],
	} {
		_, ok := unseal(testKey, "etl/", bad)
		require.False(t, ok, name)
	}
}

func TestNewRefusesIncompleteConfig(t *testing.T) {
	_, err := New(Config{})
	require.ErrorContains(t, err, "required")
	_, err = New(Config{Conn: new(grpc.ClientConn), Namespace: "rota", Authorize: authorize, SealKey: []byte("short")})
	require.ErrorContains(t, err, "SealKey")
}
