package xlsxfile

import (
	"io"

	"github.com/rota/rota/activities/copy/internal/lines"
)

// An aheadReader unpacks the next block on another core. It needs no closing, since its goroutine ends with each block.
type aheadReader struct {
	from   io.Reader
	block  block
	unread []byte
	next   chan block
}

type block struct {
	data []byte
	err  error
}

func readAhead(from io.Reader) *aheadReader {
	r := &aheadReader{from: from, next: make(chan block, 1)}
	go r.fill(nil)
	return r
}

func (r *aheadReader) fill(buffer []byte) {
	data, err := lines.ReadMore(r.from, buffer[:0], 8*blockBytes)
	r.next <- block{data, err}
}

func (r *aheadReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.block.err != nil {
			return 0, r.block.err
		}
		spare := r.block.data
		if r.block = <-r.next; r.block.err == nil {
			go r.fill(spare)
		}
		r.unread = r.block.data
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
