package httpstep

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/rota/rota/activities"
	"github.com/rota/rota/activities/internal/stepfiles"
	"github.com/rota/rota/internal/location"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/text/excerpt"
)

type outputs struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    json.RawMessage   `json:"body,omitempty"`
	File    string            `json:"file,omitempty"`
	Bytes   int64             `json:"bytes"`
}

// The request has had its effect by now, and would only be answered in the same way again.
var (
	errTooLarge = activities.NoRetry(fmt.Errorf("the response is over the %d KiB that a step's outputs may hold: set save to write it to a file", model.MaxOutputs>>10))
	errNotText  = activities.NoRetry(errors.New("the response is not text: set save to write it to a file"))
)

func (in *input) receive(ctx context.Context, response *http.Response, step *activities.Step) (out outputs, err error) {
	if !in.expects(response.StatusCode) {
		return out, in.unexpected(response)
	}
	body, err := in.unpack(response)
	if err != nil {
		return out, err
	}
	defer body.Close()
	out.Status, out.Headers = response.StatusCode, map[string]string{}
	response.Header.Del("Set-Cookie") // A credential, which outputs would put on record.
	for name, values := range response.Header {
		out.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	if in.Save != "" {
		out.File = stepfiles.Lasting(step, location.Resolve(step.Dir, in.Save))
		if response.StatusCode == http.StatusNotModified { // It has no body: the file is still good.
			return out, nil
		}
		_, err = stepfiles.Write(ctx, step, in.Save, in.Connection, func(file io.Writer) (err error) {
			out.Bytes, err = io.Copy(file, body)
			return err
		})
		return out, err
	}
	data, err := io.ReadAll(io.LimitReader(body, model.MaxOutputs+1))
	if err != nil {
		return out, err
	}
	if out.Bytes = int64(len(data)); out.Bytes > model.MaxOutputs {
		return out, errTooLarge
	}
	if out.Body, err = bodyOutput(data, response.Header.Get("Content-Type")); err != nil {
		return out, err
	}
	text, err := json.Marshal(out)
	if len(text) > model.MaxOutputs {
		return out, errTooLarge
	}
	return out, err
}

// bodyOutput is the document of a JSON response, and the text of any other.
func bodyOutput(data []byte, contentType string) (json.RawMessage, error) {
	mediaType, options, _ := mime.ParseMediaType(contentType)                                     // With none, the body is text.
	if charset, err := htmlindex.Get(options["charset"]); err == nil && charset != unicode.UTF8 { // Its decoder would replace bad bytes.
		if data, err = charset.NewDecoder().Bytes(data); err != nil {
			return nil, errNotText
		}
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	switch {
	case !utf8.Valid(data):
		return nil, errNotText
	case strings.HasSuffix(mediaType, "json") && json.Valid(data):
		return data, nil
	}
	return json.Marshal(string(data))
}

func (in *input) unexpected(response *http.Response) error {
	const shown = 500
	status := response.StatusCode
	message := fmt.Sprintf("status %s, expected %s", strings.TrimSpace(response.Status), strings.Join(in.expected(), " or "))
	if next, err := response.Location(); err == nil && status/100 == 3 {
		message += fmt.Sprintf(" (a redirect to %s://%s that would change the method, drop the body or TLS, or send the body elsewhere is not followed)", next.Scheme, next.Host)
	}
	var start []byte
	if body, err := unpackAll(response.Body, codings(response)); err == nil { // The status is the error, whatever else fails.
		defer body.Close()
		start, _ = io.ReadAll(io.LimitReader(body, shown))
	}
	if words := strings.Join(strings.Fields(strings.ToValidUTF8(string(start), "")), " "); words != "" {
		message += ": " + words
	}
	if len(start) == shown {
		message += excerpt.Mark
	}
	if status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return activities.NoRetry(errors.New(message))
	}
	return errors.New(message)
}
