package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// maxHead leaves room for the longest list of files.
const maxHead = 64 << 20

// WithHead puts a JSON object, such as a list of files, before a stream of contents.
func WithHead(head any, contents io.Reader) (io.Reader, error) {
	text, err := json.Marshal(head)
	return io.MultiReader(bytes.NewReader(text), contents), err
}

// ReadHead undoes WithHead.
func ReadHead(body io.Reader, head any) (contents io.Reader, err error) {
	decoder := json.NewDecoder(io.LimitReader(body, maxHead))
	if err := decoder.Decode(head); err != nil {
		return nil, fmt.Errorf("it does not start with a list of files: %w", err)
	}
	return io.MultiReader(decoder.Buffered(), body), nil
}
