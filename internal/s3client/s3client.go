// Package s3client makes clients for Amazon S3 and for the stores that are compatible with it.
package s3client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/rota/rota/internal/idleconn"
)

// Config says which store to reach, and as whom. What it leaves empty comes from the process's own AWS settings:
// the AWS_ variables, the files in ~/.aws, and the machine's role.
type Config struct {
	Endpoint, Region                           string
	AccessKeyID, SecretAccessKey, SessionToken string
	// Anonymous sends no credentials, for a public bucket.
	Anonymous bool
	// VirtualHosted puts the bucket in the host's name even at an endpoint other than Amazon's.
	VirtualHosted bool
}

var httpClient = awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
	t.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return idleconn.Dial(ctx, address) }
})

// New makes no request.
func New(ctx context.Context, c Config) (*s3.Client, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(c.Region),
		config.WithLogger(logging.Nop{}),
		// Many compatible stores refuse the checksums that the SDK would add, or store them as part of the object.
		config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired),
		config.WithHTTPClient(httpClient),
	}
	switch {
	case c.Anonymous:
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case c.AccessKeyID != "":
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(c.AccessKeyID, c.SecretAccessKey, c.SessionToken)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	return s3.NewFromConfig(loaded, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil && !c.VirtualHosted
	}), nil
}

// An object has at most 10,000 parts. A body that can seek gets larger ones if it needs them.
const partSize = 16 << 20

// Upload stores body as an object, which appears whole or not at all.
func Upload(ctx context.Context, client *s3.Client, bucket, key string, body io.Reader) error {
	_, err := transfermanager.New(client).UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: &bucket, Key: &key, Body: body},
		func(o *transfermanager.Options) {
			o.PartSizeBytes, o.Concurrency, o.ChecksumAlgorithm = partSize, 2, ""
		})
	var begun transfermanager.MultipartUploadError
	if errors.As(err, &begun) && ctx.Err() != nil { // The library has tried with the context that ended, and parts are billed.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_, _ = client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &bucket, Key: &key, UploadId: aws.String(begun.UploadID())})
	}
	return err
}
