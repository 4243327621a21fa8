package expression

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rota/rota/internal/text/excerpt"
)

// Decode reads one JSON value, keeping the text of its numbers.
func Decode(raw []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
		return nil, errors.New("not JSON: it is empty")
	} else if err != nil {
		return nil, fmt.Errorf("not JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not JSON: there is more after the first value")
	}
	return value, nil
}

// JSON writes a value as JSON, with its numbers as they came.
func JSON(value any) (json.RawMessage, error) {
	var w writer
	err := w.write(value)
	return w.Bytes(), err
}

// Text writes a value for a script to read: text as it is, null as nothing, numbers with no
// exponent, and lists and maps as JSON.
func Text(value any) (string, error) {
	switch v := value.(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	}
	w := writer{noExponents: true}
	err := w.write(value)
	return w.String(), err
}

// Quote writes text as a JSON string, leaving <, > and & readable.
func Quote(text string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Every string can be encoded.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Bool requires a value to be true or false.
func Bool(value any) (bool, error) {
	holds, ok := value.(bool)
	if !ok {
		return false, wanted("true or false", value)
	}
	return holds, nil
}

// writer stops at MaxResult, which encoding/json cannot: a small value whose parts are shared may
// be vast when written out.
type writer struct {
	bytes.Buffer
	noExponents bool
}

func (w *writer) write(value any) error {
	switch v := value.(type) {
	case nil:
		w.WriteString("null")
	case bool:
		w.WriteString(strconv.FormatBool(v))
	case string:
		w.Write(Quote(v))
	case json.Number:
		if w.noExponents && strings.ContainsAny(string(v), "eE") {
			number, err := toDecimal(v)
			if err != nil {
				return err
			}
			v = fromDecimal(number)
		}
		w.WriteString(string(v))
	case []any:
		w.WriteByte('[')
		for i, element := range v {
			w.separate(i)
			if err := w.write(element); err != nil {
				return err
			}
		}
		w.WriteByte(']')
	case map[string]any:
		w.WriteByte('{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			w.separate(i)
			w.Write(Quote(key))
			w.WriteByte(':')
			if err := w.write(v[key]); err != nil {
				return err
			}
		}
		w.WriteByte('}')
	default:
		return fmt.Errorf("a %T is not a JSON value", value)
	}
	if w.Len() > MaxResult {
		return ErrTooLarge
	}
	return nil
}

func (w *writer) separate(index int) {
	if index > 0 {
		w.WriteByte(',')
	}
}

func (e *evaluation) text(value any) (string, error) {
	text, err := Text(value)
	if err != nil {
		return "", err
	}
	return text, e.spend(len(text))
}

func wanted(what string, got any) error {
	return fmt.Errorf("expected %s, not %s", what, describe(got))
}

func describe(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("the text %q", shorten(v))
	case json.Number:
		return "the number " + shorten(string(v))
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return fmt.Sprint(value)
}

func shorten(text string) string { return excerpt.Of(text, 128) }
