package temporal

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

	"github.com/rota/rota/internal/model"
)

// External describes a Temporal that runs elsewhere.
type External struct {
	Address, Namespace string
	// TLS is implied by each of the fields below.
	TLS           bool
	CA, Cert, Key string // Paths of PEM files.
	APIKey        string
}

// Connect connects to an external Temporal. It registers the namespace and the keywords if they are missing.
func Connect(ctx context.Context, external External, keywords []string, logger *slog.Logger) (_ *Connection, err error) {
	c := &Connection{Namespace: cmp.Or(external.Namespace, model.Namespace), Logger: &Logger{To: logger}}
	defer func() {
		if err != nil {
			c.Close()
			err = fmt.Errorf("use Temporal at %s: %w", external.Address, err)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, ReadyTimeout)
	defer cancel()
	if err := c.dial(ctx, external); err != nil {
		return nil, err
	}
	if _, err := c.NamespaceID(ctx); errors.As(err, new(*serviceerror.NamespaceNotFound)) {
		_, err = c.Client.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
			Namespace: c.Namespace, WorkflowExecutionRetentionPeriod: durationpb.New(Retention),
		})
		if err != nil && !errors.As(err, new(*serviceerror.NamespaceAlreadyExists)) {
			return nil, fmt.Errorf("the namespace %s is missing and cannot be registered: %w", c.Namespace, err)
		}
	} else if err != nil {
		return nil, err
	}
	if err := c.AwaitReady(ctx); err != nil {
		return nil, err
	}
	return c, c.addKeywords(ctx, keywords)
}

func (c *Connection) dial(ctx context.Context, external External) error {
	secure, err := external.tlsConfig()
	if err != nil {
		return err
	}
	transport := insecure.NewCredentials()
	if secure != nil {
		transport = credentials.NewTLS(secure)
	}
	identify := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
		ctx = metadata.AppendToOutgoingContext(ctx, "temporal-namespace", c.Namespace)
		if external.APIKey != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+external.APIKey)
		}
		return call(ctx, method, request, reply, conn, options...)
	}
	if c.Conn, err = grpc.NewClient(external.Address, append(DialOptions(), grpc.WithTransportCredentials(transport), grpc.WithUnaryInterceptor(identify))...); err != nil {
		return err
	}
	options := client.Options{
		HostPort: external.Address, Namespace: c.Namespace, Logger: c.Logger,
		ConnectionOptions: client.ConnectionOptions{TLS: secure, TLSDisabled: secure == nil, DialOptions: DialOptions()},
	}
	if external.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(external.APIKey)
	}
	c.Client, err = client.DialContext(ctx, options)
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
func (c *Connection) addKeywords(ctx context.Context, keywords []string) error {
	operator := c.Client.OperatorService()
	known, err := operator.ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: c.Namespace})
	if errors.As(err, new(*serviceerror.PermissionDenied)) || errors.As(err, new(*serviceerror.Unimplemented)) {
		return nil
	}
	for _, keyword := range keywords {
		if _, has := known.GetCustomAttributes()[keyword]; !has && err == nil {
			_, err = operator.AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
				Namespace: c.Namespace, SearchAttributes: map[string]enums.IndexedValueType{keyword: enums.INDEXED_VALUE_TYPE_KEYWORD},
			})
		}
		if errors.As(err, new(*serviceerror.AlreadyExists)) { // Another server was first.
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("add the Keyword search attributes %v to the namespace %s: %w", keywords, c.Namespace, err)
	}
	return nil
}
