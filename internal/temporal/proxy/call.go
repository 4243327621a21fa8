package proxy

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxResponseSize matches the SDK's limit; a page of history can pass gRPC's 4 MiB.
const maxResponseSize = 128 << 20

// forwardedHeaders is all the metadata that Temporal sees of a caller. Rota's
// token is not among it.
var forwardedHeaders = []string{"client-name", "client-version", "supported-server-versions", "supported-features"}

var errStopping = status.Error(codes.Unavailable, "the server is stopping")

// call is one request from a known caller.
type call struct {
	cfg    *Config
	access Access
	method string
}

// A rule reads the request of an allowed method from the stream and answers it.
type rule func(ctx context.Context, c call, stream grpc.ServerStream) error

// unary makes a rule from a function that takes the request and fills in the response.
func unary[Req, Resp any](answer func(context.Context, call, *Req, *Resp) error) rule {
	return func(ctx context.Context, c call, stream grpc.ServerStream) error {
		req, resp := new(Req), new(Resp)
		if err := stream.RecvMsg(req); err != nil {
			return err
		}
		if err := answer(ctx, c, req, resp); err != nil {
			return err
		}
		return stream.SendMsg(resp)
	}
}

func (p *Proxy) handle(_ any, stream grpc.ServerStream) error {
	if p.running.Err() != nil {
		return errStopping
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(p.running, cancel)()

	access, err := p.authenticate(ctx)
	if err != nil {
		return err
	}
	method, _ := grpc.MethodFromServerStream(stream)
	allowed, ok := access.rules()[method]
	if !ok {
		return denied("this token may not call %s", method)
	}
	err = allowed(ctx, call{cfg: &p.cfg, access: access, method: method}, stream)
	if status.Code(err) == codes.Canceled && stream.Context().Err() == nil {
		// The proxy or its connection closed. A worker must retry, not give up.
		return errStopping
	}
	return err
}

func (p *Proxy) authenticate(ctx context.Context) (Access, error) {
	var scheme, token string
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) == 1 {
		scheme, token, _ = strings.Cut(values[0], " ")
	}
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return Access{}, status.Error(codes.Unauthenticated, "a Rota token is required")
	}
	access, err := p.cfg.Authorize(ctx, token)
	switch {
	case errors.Is(err, ErrUnknownToken):
		return Access{}, status.Error(codes.Unauthenticated, "the token is unknown, expired or revoked")
	case err != nil:
		// The cause is not for a caller who has yet to be identified.
		return Access{}, status.Error(codes.Unavailable, "the token cannot be checked at the moment")
	}
	return access, nil
}

// rules returns the allow-list for a, by full method name.
func (a Access) rules() map[string]rule {
	switch {
	case a.ReadOnly && a.QueuePrefix == "":
		return readerRules
	case !a.ReadOnly && a.QueuePrefix != "":
		return workerRules
	}
	return nil
}

// forward makes the call on Temporal, unless the request names another namespace.
func (c call) forward(ctx context.Context, req, resp any) error {
	if named, ok := req.(interface{ GetNamespace() string }); ok {
		upstream := cmp.Or(c.cfg.Upstream, c.cfg.Namespace)
		if name := named.GetNamespace(); name != c.cfg.Namespace && name != upstream {
			return denied("this token is only for the namespace %q", c.cfg.Namespace)
		}
		message := req.(proto.Message).ProtoReflect()
		message.Set(message.Descriptor().Fields().ByName("namespace"), protoreflect.ValueOfString(upstream))
	}
	headers := metadata.MD{}
	for _, name := range forwardedHeaders {
		headers.Set(name, metadata.ValueFromIncomingContext(ctx, name)...)
	}
	ctx = metadata.NewOutgoingContext(ctx, headers)
	return c.cfg.Conn.Invoke(ctx, c.method, req, resp, grpc.MaxCallRecvMsgSize(maxResponseSize))
}

// pass is the rule of a method that needs no check beyond its namespace.
func pass[Req, Resp any]() rule {
	return unary(func(ctx context.Context, c call, req *Req, resp *Resp) error {
		return c.forward(ctx, req, resp)
	})
}

// ignore is the rule of a method that succeeds without reaching Temporal.
func ignore[Req, Resp any]() rule {
	return unary(func(context.Context, call, *Req, *Resp) error { return nil })
}

func denied(format string, args ...any) error {
	return status.Errorf(codes.PermissionDenied, format, args...)
}
