package bodies

import (
	"context"
	"io"

	"github.com/rota/rota/internal/manifest"
	"github.com/rota/rota/internal/model"
)

// ReadHead is manifest.ReadHead, which keeps the head in memory, so one that turns out not to be small waits for its turn.
func ReadHead(ctx context.Context, body io.Reader, head any) (contents io.Reader, err error) {
	r := &headReader{ctx: ctx, body: body}
	defer r.end()
	if contents, err = manifest.ReadHead(r, head); err != nil {
		return nil, model.Refuse(model.ErrInvalid, "the request cannot be read: %v", err)
	}
	return contents, nil
}

type headReader struct {
	ctx   context.Context
	body  io.Reader
	read  int
	done  func() // Set once it has its turn.
	ended bool
}

func (r *headReader) Read(p []byte) (n int, err error) {
	if r.read > small && r.done == nil && !r.ended {
		if r.done, err = awaitTurn(r.ctx, largeTurns); err != nil {
			return 0, err
		}
	}
	n, err = r.body.Read(p)
	r.read += n
	return n, err
}

func (r *headReader) end() {
	if r.ended = true; r.done != nil {
		r.done()
	}
}
