package proxy

import (
	"bytes"
	"encoding/binary"
	"io"
)

// maxRequestSize is gRPC's default, and Temporal's.
const maxRequestSize = 4 << 20

// oneMessage is the body of a unary call, which ends after its first message, or after the prefix of one that is too large.
// Behind an HTTP server gRPC has no flow control, and would keep all that a caller sends.
type oneMessage struct {
	io.ReadCloser
	message io.Reader
}

func (m *oneMessage) Read(p []byte) (int, error) {
	if m.message == nil {
		var prefix [5]byte // A flag, and the length.
		if _, err := io.ReadFull(m.ReadCloser, prefix[:]); err != nil {
			return 0, err
		}
		m.message = bytes.NewReader(prefix[:])
		if size := binary.BigEndian.Uint32(prefix[1:]); size <= maxRequestSize {
			m.message = io.MultiReader(m.message, io.LimitReader(m.ReadCloser, int64(size)))
		}
	}
	return m.message.Read(p)
}
