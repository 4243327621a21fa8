package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/rota/rota/internal/s3client"
)

// A bucket has a folder wherever a key has a slash.
type bucket struct {
	name       string
	connection Connection
	client     *s3.Client
}

func (b *bucket) connect(ctx context.Context) error {
	if b.client != nil {
		return nil
	}
	c := b.connection
	client, err := s3client.New(ctx, s3client.Config{
		Endpoint: c.Endpoint, Region: c.Region, Anonymous: c.Anonymous, VirtualHosted: c.VirtualHosted,
		AccessKeyID: strings.TrimSpace(c.AccessKeyID), SecretAccessKey: strings.TrimSpace(c.SecretAccessKey), SessionToken: strings.TrimSpace(c.SessionToken),
	})
	if err == nil && !c.Anonymous {
		_, err = client.Options().Credentials.Retrieve(ctx)
	}
	if err != nil {
		return fmt.Errorf("the step has no connection.access_key_id and connection.secret_access_key, and the worker's own AWS settings do not serve: %w", err)
	}
	b.client = client
	return nil
}

func (b *bucket) disconnect() {}

func (b *bucket) isLink(string) bool { return false }

func object(key string, size *int64, etag *string, modified *time.Time) File {
	file := File{Path: key, Bytes: aws.ToInt64(size), Modified: aws.ToTime(modified).Truncate(time.Second)} // HEAD gives no finer time.
	file.Version = cmp.Or(strings.Trim(aws.ToString(etag), `"`), file.Modified.UTC().Format(time.RFC3339))
	return file
}

func (b *bucket) stat(ctx context.Context, key string) (File, error) {
	status := http.StatusNotFound
	var headErr error
	if key != "" && !strings.HasSuffix(key, "/") {
		head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
		if err == nil {
			return object(key, head.ContentLength, head.ETag, head.LastModified), nil
		}
		if status, headErr = statusOf(err), explain(err); !Refused(headErr) && status != http.StatusNotFound {
			return File{}, headErr
		}
	}
	// A listing finds a folder, and says more of a refusal than HEAD, which has no body.
	// HEAD also refuses a key that is only missing, to a user who may not list the whole bucket.
	folder, name := folderOf(strings.TrimSuffix(key, "/")), strings.TrimSuffix(key, "/")
	name = name[len(folder):]
	found, err := b.list(ctx, folder, name, func(other string) bool { return other == name || name == "" })
	switch {
	case err != nil && headErr != nil && status == http.StatusNotFound && errors.Is(err, fs.ErrPermission):
	case err != nil:
		return File{}, err
	case len(found) > 0 && (found[0].IsFolder || name == ""):
		return File{Path: key, IsFolder: true}, nil
	case len(found) > 0 && status != http.StatusNotFound:
		return File{}, headErr
	}
	return File{}, fs.ErrNotExist
}

func (b *bucket) list(ctx context.Context, folder, prefix string, keep func(string) bool) (files []File, err error) {
	folder = Join(folder, "")
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: aws.String(folder + prefix), Delimiter: aws.String("/")})
	for pages.HasMorePages() && len(files) <= MaxFiles {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(err)
		}
		add := func(file File) {
			if name, within := strings.CutPrefix(file.Path, folder); within && name != "" && keep(name) { // Consoles mark a folder with a key of its name.
				files = append(files, file)
			}
		}
		for _, below := range page.CommonPrefixes {
			add(File{Path: strings.TrimSuffix(aws.ToString(below.Prefix), "/"), IsFolder: true})
		}
		for _, o := range page.Contents {
			add(object(aws.ToString(o.Key), o.Size, o.ETag, o.LastModified))
		}
	}
	return files, nil
}

func (b *bucket) read(ctx context.Context, key string, to io.Writer) error {
	got, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return explain(err)
	}
	defer got.Body.Close()
	_, err = io.Copy(to, got.Body)
	return explain(err)
}

func (b *bucket) write(ctx context.Context, key string, fill func(io.Writer) error) error {
	body, file := io.Pipe()
	defer file.CloseWithError(io.ErrClosedPipe) // If fill panics.
	uploaded := make(chan error, 1)
	go func() {
		err := explain(s3client.Upload(ctx, b.client, b.name, key, body))
		body.CloseWithError(err)
		uploaded <- err
	}()
	err := fill(file)
	if err == nil {
		file.Close()
	} else {
		file.CloseWithError(errors.New("the file was abandoned")) // Not err itself, which may be an io.EOF.
	}
	return cmp.Or(err, <-uploaded)
}

// rename copies within the store, which saves the way through this machine.
func (b *bucket) rename(ctx context.Context, from File, to string) error {
	const largest = 5 << 30
	if from.Bytes > largest {
		return errors.ErrUnsupported
	}
	source := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(b.name + "/" + from.Path))
	_, err := b.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &b.name, Key: &to, CopySource: &source, CopySourceIfMatch: aws.String(`"` + from.Version + `"`)})
	if err != nil {
		return explain(err)
	}
	if now, err := b.stat(ctx, from.Path); err != nil || !now.Same(from) {
		return cmp.Or(err, ErrChanged)
	}
	return b.remove(ctx, from.Path)
}

func (b *bucket) remove(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	return explain(err)
}

func statusOf(err error) int {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil && failure.Response.Response != nil {
		return failure.HTTPStatusCode()
	}
	return 0
}

// explain keeps what the store or the network said, out of the SDK's long chain.
func explain(err error) error {
	if unsent, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the connection to the store failed: %w", unsent.Err)
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection to the store was lost")
	}
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	said := strings.TrimSuffix(answer.ErrorCode()+": "+strings.TrimSuffix(answer.ErrorMessage(), "."), ": ")
	switch status, code := statusOf(err), answer.ErrorCode(); {
	case code == "NoSuchKey" || code == "NotFound":
		return fs.ErrNotExist
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed" || code == "IllegalLocationConstraintException":
		return refusal{fmt.Errorf("the bucket is in another region: set connection.region (%s)", said)}
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return refusal{fmt.Errorf("%w (%s)", fs.ErrPermission, said)}
	case status/100 == 4 && status != http.StatusTooManyRequests && code != "RequestTimeout":
		return refusal{errors.New(said)}
	}
	return errors.New(said)
}
