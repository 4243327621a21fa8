// Package client calls Rota's HTTP API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rota/rota/internal/model"
)

// Prefix starts the path of every API call.
const Prefix = "/api/v1"

// Client talks to one server, or to whichever server of a cluster answers.
type Client struct {
	Servers []*url.URL
	Token   string

	http    *http.Client
	current atomic.Int64
}

// New takes one URL, or several with commas between them.
func New(servers, token string) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	transport.DialContext = (&net.Dialer{Timeout: 3 * time.Second}).DialContext
	c := &Client{Token: strings.TrimSpace(token), http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for text := range strings.SplitSeq(servers, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "http://" + text
		}
		server, err := url.Parse(strings.TrimRight(text, "/"))
		if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
			return nil, fmt.Errorf("%q is not a server's URL, such as http://127.0.0.1:7682", text)
		}
		c.Servers = append(c.Servers, server)
	}
	return c, nil
}

// Server is the URL of the server in use.
func (c *Client) Server() string {
	return c.Servers[c.current.Load()%int64(len(c.Servers))].String()
}

// Path joins escaped segments.
func Path(segments ...string) (path string) {
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

// Get reads a resource.
func Get[Reply any](ctx context.Context, c *Client, path string, query url.Values) (reply Reply, err error) {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	err = c.Do(ctx, http.MethodGet, path, nil, &reply)
	return reply, err
}

// Post asks for a change.
func Post[Reply any](ctx context.Context, c *Client, path string, body any) (reply Reply, err error) {
	err = c.Do(ctx, http.MethodPost, path, body, &reply)
	return reply, err
}

// Do makes a call with JSON both ways; body and reply may be nil. What the server refuses is a
// model refusal. A change goes to a second server only if it certainly did not reach the first.
func (c *Client) Do(ctx context.Context, method, path string, body, reply any) error {
	var payload bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&payload)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return err
		}
	}
	response, err := c.Send(ctx, method, path, payload.Bytes())
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if reply == nil || response.StatusCode == http.StatusNoContent {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		return fmt.Errorf("read the answer of %s: %w", c.Server(), err)
	}
	return nil
}

// Send is Do for a caller that reads and closes the body of a successful response itself.
func (c *Client) Send(ctx context.Context, method, path string, payload []byte) (*http.Response, error) {
	return c.send(ctx, method, path, "application/json", func() io.Reader { return bytes.NewReader(payload) })
}

// Stream is Send for a body of any size. It reads none of it unless it has reached a server.
func (c *Client) Stream(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	return c.send(ctx, method, path, "application/octet-stream", func() io.Reader { return io.NopCloser(body) })
}

func (c *Client) send(ctx context.Context, method, path, contentType string, body func() io.Reader) (response *http.Response, err error) {
	for range c.Servers {
		current, server := c.current.Load(), c.Server()
		if response, err = c.sendTo(ctx, method, server+Prefix+path, contentType, body()); err == nil || model.Refused(err) {
			return response, err
		}
		c.current.CompareAndSwap(current, current+1)
		failure, isNetwork := errors.AsType[*net.OpError](err)
		if isNetwork && failure.Op == "dial" {
			err = fmt.Errorf("cannot reach the server at %s: %w", server, failure.Err)
		} else if method != http.MethodGet {
			break
		}
	}
	return nil, err
}

func (c *Client) sendTo(ctx context.Context, method, address, contentType string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", contentType)
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	return nil, readProblem(response)
}

func readProblem(response *http.Response) error {
	var problem struct {
		Detail string
		Errors []struct{ Location, Message string }
	}
	if json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("%s answered %s", response.Request.URL.Host, response.Status)
	}
	for _, detail := range problem.Errors {
		problem.Detail += "; " + strings.TrimPrefix(detail.Location+": ", ": ") + detail.Message
	}
	if kind := model.RefusalOfStatus(response.StatusCode); kind != nil {
		return model.Refuse(kind, "%s", problem.Detail)
	}
	return errors.New(problem.Detail)
}
