package embedded

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/rota/rota/internal/temporal"
)

// External describes a Temporal that runs elsewhere.
type External struct {
	Address, Namespace string
	// TLS is implied by each of the fields below.
	TLS           bool
	CA, Cert, Key string // Paths of PEM files.
	APIKey        string
}

// Connect returns an engine for an external Temporal. It registers the namespace and the keywords if they are missing.
func Connect(ctx context.Context, external External, keywords []string, logger *slog.Logger) (_ *Engine, err error) {
	e := &Engine{logs: &logSink{logger: logger}, namespace: cmp.Or(external.Namespace, Namespace)}
	defer func() {
		if err != nil {
			e.Stop()
			err = fmt.Errorf("use Temporal at %s: %w", external.Address, err)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if err := e.dial(ctx, external); err != nil {
		return nil, err
	}
	if _, err := e.NamespaceID(ctx); errors.As(err, new(*serviceerror.NamespaceNotFound)) {
		_, err = e.client.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
			Namespace: e.namespace, WorkflowExecutionRetentionPeriod: durationpb.New(retention),
		})
		if err != nil && !errors.As(err, new(*serviceerror.NamespaceAlreadyExists)) {
			return nil, fmt.Errorf("the namespace %s is missing and cannot be registered: %w", e.namespace, err)
		}
	} else if err != nil {
		return nil, err
	}
	if err := e.awaitReady(ctx); err != nil {
		return nil, err
	}
	return e, e.addKeywords(ctx, keywords)
}

func (e *Engine) dial(ctx context.Context, external External) error {
	secure, err := external.tlsConfig()
	if err != nil {
		return err
	}
	transport := insecure.NewCredentials()
	if secure != nil {
		transport = credentials.NewTLS(secure)
	}
	identify := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
		ctx = metadata.AppendToOutgoingContext(ctx, "temporal-namespace", e.namespace)
		if external.APIKey != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+external.APIKey)
		}
		return call(ctx, method, request, reply, conn, options...)
	}
	if e.conn, err = grpc.NewClient(external.Address, append(temporal.DialOptions(), grpc.WithTransportCredentials(transport), grpc.WithUnaryInterceptor(identify))...); err != nil {
		return err
	}
	options := client.Options{
		HostPort: external.Address, Namespace: e.namespace, Logger: sdkLogger{e.logs},
		ConnectionOptions: client.ConnectionOptions{TLS: secure, TLSDisabled: secure == nil, DialOptions: temporal.DialOptions()},
	}
	if external.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(external.APIKey)
	}
	e.client, err = client.DialContext(ctx, options)
	return err
}

// tlsConfig returns nil for a plain connection.
func (x External) tlsConfig() (*tls.Config, error) {
	if !x.TLS && x.CA+x.Cert+x.Key+x.APIKey == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if x.CA != "" {
		pem, err := os.ReadFile(x.CA)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, cmp.Or(err, fmt.Errorf("%s holds no certificate in PEM", x.CA))
		}
	}
	if x.Cert+x.Key != "" {
		pair, err := tls.LoadX509KeyPair(x.Cert, x.Key)
		if err != nil {
			return nil, fmt.Errorf("load the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// addKeywords leaves it at that if it may not look: some hosts of Temporal manage keywords by other means.
func (e *Engine) addKeywords(ctx context.Context, keywords []string) error {
	operator := e.client.OperatorService()
	known, err := operator.ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: e.namespace})
	if errors.As(err, new(*serviceerror.PermissionDenied)) || errors.As(err, new(*serviceerror.Unimplemented)) {
		return nil
	}
	for _, keyword := range keywords {
		if _, has := known.GetCustomAttributes()[keyword]; !has && err == nil {
			_, err = operator.AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
				Namespace: e.namespace, SearchAttributes: map[string]enums.IndexedValueType{keyword: enums.INDEXED_VALUE_TYPE_KEYWORD},
			})
		}
		if errors.As(err, new(*serviceerror.AlreadyExists)) { // Another server was first.
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("add the Keyword search attributes %v to the namespace %s: %w", keywords, e.namespace, err)
	}
	return nil
}

// Namespace is the one that the engine works in.
func (e *Engine) Namespace() string { return e.namespace }

// NamespaceID tells this namespace from any other, of the same name or not.
func (e *Engine) NamespaceID(ctx context.Context) (string, error) {
	reply, err := e.client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: e.namespace})
	return reply.GetNamespaceInfo().GetId(), err
}
