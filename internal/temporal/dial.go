// Package temporal holds what servers and workers alike need to speak to Temporal. It must not link the server, which is below it.
package temporal

import (
	"context"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/metadata"
)

// DialOptions returns those of every connection.
func DialOptions() []grpc.DialOption {
	// By default gRPC waits ever longer before it reconnects, which would outlast a step's lease.
	reconnect := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second}
	return []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 5 * time.Second}),
		grpc.WithChainUnaryInterceptor(escapeResource),
	}
}

// The SDK copies workflow IDs and queue names into this header, as a hint for routing.
const resourceHeader = "temporal-resource-id"

// escapeResource lets names be in any script: gRPC refuses a header that is not ASCII.
func escapeResource(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
	headers, _ := metadata.FromOutgoingContext(ctx)
	if resource := strings.Join(headers[resourceHeader], ""); strings.ContainsFunc(resource, func(r rune) bool { return r > '~' }) {
		headers.Set(resourceHeader, url.PathEscape(resource))
		ctx = metadata.NewOutgoingContext(ctx, headers)
	}
	return call(ctx, method, request, reply, conn, options...)
}
