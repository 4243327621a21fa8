package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/rota/rota/internal/s3client"
)

// Unlike the AWS_ variables, which also serve, these do not reach the steps that run on the server's own worker.
const (
	keyVariable    = "ROTA_STORAGE_ACCESS_KEY_ID"
	secretVariable = "ROTA_STORAGE_SECRET_ACCESS_KEY"
)

type bucket struct {
	client       *s3.Client
	name, prefix string
}

func newBucket(ctx context.Context, address string) (bucket, error) {
	u, err := url.Parse(address) // Its error could quote a password.
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.Port() != "" || u.User != nil {
		return bucket{}, errors.New("--storage must be like s3://BUCKET/PREFIX?endpoint=https://HOST&region=REGION, where only the bucket is required; " +
			"its keys go in " + keyVariable + " and " + secretVariable)
	}
	options := u.Query()
	config := s3client.Config{Endpoint: options.Get("endpoint"), Region: options.Get("region"), AccessKeyID: os.Getenv(keyVariable), SecretAccessKey: os.Getenv(secretVariable)}
	for name := range options {
		if name != "endpoint" && name != "region" {
			return bucket{}, errors.New("--storage takes only the options endpoint and region")
		}
	}
	if (config.AccessKeyID == "") != (config.SecretAccessKey == "") {
		return bucket{}, errors.New(keyVariable + " and " + secretVariable + " go together")
	}
	client, err := s3client.New(ctx, config)
	return bucket{client, u.Host, strings.Trim(path.Clean("/"+u.Path), "/")}, err
}

func (b bucket) String() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b bucket) key(object string) *string { return new(path.Join(b.prefix, object)) }

func (b bucket) put(ctx context.Context, object string, size int64, content io.Reader) error {
	if size > smallFile {
		return s3client.Upload(ctx, b.client, b.name, *b.key(object), content)
	}
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: b.key(object), Body: content})
	return err
}

func (b bucket) open(ctx context.Context, object string) (io.ReadCloser, error) {
	got, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.key(object)})
	if errors.As(err, new(*types.NoSuchKey)) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	return got.Body, nil
}

func (b bucket) delete(ctx context.Context, object string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.key(object)})
	if errors.As(err, new(*types.NoSuchKey)) {
		return nil
	}
	return err
}
