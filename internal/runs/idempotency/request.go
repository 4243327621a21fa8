package idempotency

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/rota/rota/internal/model"
)

// HTTP is the handler whose key follows its request.
const HTTP = "http"

// credentialField matches the fields of a query or a body that prove who asks, and are no part of what is asked.
var credentialField = regexp.MustCompile(`(?i)^((access|auth|session)[-_]?)?token$|^api[-_]?key$`)

// credentialHeader matches the headers that do not tell one item from another.
var credentialHeader = regexp.MustCompile(`auth|token|cookie|session|signature|api-?key`)

// Request is what an http step sends, in a form that does not depend on how its input was written.
type Request struct {
	// Content is the method, the URL and the body, less credentials and a file's bytes.
	Content  string
	Headers  string
	BodyFile string
	// OwnKey says that the headers set Idempotency-Key.
	OwnKey bool
}

// ReadRequest reads the input of an http step. It need not be valid: the step then fails, and sends nothing.
func ReadRequest(input json.RawMessage) Request {
	with := fields(decode(input))
	form, hasForm := with["form"].(map[string]any)
	file, body, method := text(with["body_file"]), with["body"], "POST"
	switch {
	case hasForm:
		body = encodeQuery("", form)
	case body == nil && file == "":
		method = "GET"
	}
	if written, isText := body.(string); isText && json.Valid([]byte(written)) {
		body = decode([]byte(written))
	}
	if object, isObject := body.(map[string]any); isObject {
		body = WithoutCredentials(object)
	}
	address, _, _ := strings.Cut(text(with["url"]), "#")
	address, rawQuery, _ := strings.Cut(address, "?")
	if parsed, err := url.Parse(address); err == nil {
		parsed.User = nil // It is sent as a header.
		address = parsed.String()
	}
	query, _ := with["query"].(map[string]any)
	method = strings.ToUpper(cmp.Or(text(with["method"]), method))

	headers := fields(with["headers"])
	_, ownKey := headers["idempotency-key"]
	maps.DeleteFunc(headers, func(name string, _ any) bool { return credentialHeader.MatchString(name) })
	return Request{
		Content: string(model.JSON([]any{method, address, encodeQuery(rawQuery, query), body})),
		Headers: string(model.JSON(headers)), BodyFile: file, OwnKey: ownKey,
	}
}

// WithoutCredentials leaves out the fields that hold a login token.
func WithoutCredentials[V any](fields map[string]V) map[string]V {
	rest := maps.Clone(fields)
	maps.DeleteFunc(rest, func(name string, _ V) bool { return credentialField.MatchString(name) })
	return rest
}

// Canonical writes JSON with its keys in order.
func Canonical(value json.RawMessage) string { return string(model.JSON(decode(value))) }

func encodeQuery(raw string, more map[string]any) string {
	values, err := url.ParseQuery(raw)
	if err != nil { // It is sent as it is, with the pairs that were passed over.
		values = url.Values{"": {raw}}
	}
	for name, value := range more {
		list, isList := value.([]any)
		if !isList && value != nil {
			list = []any{value}
		}
		for _, element := range list {
			values.Add(name, text(element))
		}
	}
	return url.Values(WithoutCredentials(values)).Encode()
}

// fields gives those of a mapping by their names in lower case, as a step reads them.
func fields(value any) map[string]any {
	object, _ := value.(map[string]any)
	lower := make(map[string]any, len(object))
	for name, field := range object {
		lower[strings.ToLower(name)] = field
	}
	return lower
}

func text(value any) string {
	if value == nil {
		return ""
	}
	return model.Text(model.JSON(value))
}

func decode(raw json.RawMessage) any {
	value, _ := model.Decode(raw) // It is JSON, or empty.
	return value
}
