// Package bodies bounds the memory that the bodies of HTTP requests take, however large and however many they are.
package bodies

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/rota/rota/internal/model"
)

const (
	// Up to this size a body never waits, so that nothing holds up a worker's reports.
	small = 1 << 20
	// Only a body that states its length may be larger than this. Any other has to be read before it can be refused.
	medium = 4 << 20
	// A body has a minute to arrive, and this much more for each MiB.
	timePerMiB = time.Second
)

// The requests of each size that the process has in memory at once.
var mediumTurns, largeTurns = make(chan struct{}, 8), make(chan struct{}, 1)

// buffers take the bodies that state no length, so that refusing them makes no garbage.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Admit refuses a body of more than limit bytes, unread if it states its length, and has any other wait for its turn.
// The caller then reads r.Body, and calls done when it has answered. Check credentials first, unless the limit is small.
func Admit(w http.ResponseWriter, r *http.Request, limit int64) (done func(), err error) {
	size := r.ContentLength
	switch {
	case size > limit:
		return nil, model.Refuse(model.ErrTooLarge, "the request has %d bytes, and the most is %d", size, limit)
	case size == 0:
		return func() {}, nil
	case size < 0:
		size = min(limit, medium)
	}
	switch {
	case size > medium:
		done, err = awaitTurn(r.Context(), largeTurns)
	case size > small:
		done, err = awaitTurn(r.Context(), mediumTurns)
	default:
		done = func() {}
	}
	if err != nil {
		return nil, err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute + time.Duration(size>>20)*timePerMiB))
	if r.ContentLength < 0 {
		if err := readAhead(w, r, size); err != nil {
			done()
			return nil, err
		}
	}
	return done, nil
}

func awaitTurn(ctx context.Context, turns chan struct{}) (done func(), err error) {
	select {
	case turns <- struct{}{}:
		return func() { <-turns }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func readAhead(w http.ResponseWriter, r *http.Request, limit int64) error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	buffer.Grow(int(limit) + bytes.MinRead)
	if _, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, limit)); errors.As(err, new(*http.MaxBytesError)) {
		return model.Refuse(model.ErrTooLarge, "the request has no Content-Length, and for such a one the most is %d bytes", limit)
	} else if err != nil {
		return model.Refuse(model.ErrInvalid, "the request cannot be read: %v", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(bytes.Clone(buffer.Bytes())))
	return nil
}
