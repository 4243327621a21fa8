package worker

import (
	"slices"

	"github.com/rota/rota/internal/model"
)

const (
	chunkSize = 256 << 10
	// maxUnsent is how much of a log's head a large backlog holds before the writer has to wait.
	maxUnsent = 4 << 20
	// largeBacklogs is how many a worker has at once. Any other holds one chunk.
	largeBacklogs = 8
)

type chunk struct {
	offset int64
	data   []byte
}

func (c chunk) end() int64 { return c.offset + int64(len(c.data)) }

// A backlog is the output that has not been sent.
type backlog struct {
	chunks  []chunk
	written int64
	// A large one is never full past the head of the log, where it keeps only the tail.
	large bool
	// A hurried one is never full at all, and keeps only the tail.
	hurried bool
}

func (b *backlog) add(data []byte) {
	for len(data) > 0 {
		if n := len(b.chunks); n == 0 || len(b.chunks[n-1].data) == chunkSize {
			b.addChunk()
		}
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(data), chunkSize-len(last.data))
		last.data, data = append(last.data, data[:n]...), data[n:]
		b.written += int64(n)
	}
}

// addChunk reuses the memory of one that the log will not keep, so that a flood makes no garbage.
func (b *backlog) addChunk() {
	next := chunk{offset: b.written}
	b.chunks = slices.DeleteFunc(b.chunks, func(c chunk) bool {
		dropped := b.skips(c) && c.end() <= b.written-model.LogTail
		if dropped {
			next.data = c.data[:0]
		}
		return dropped
	})
	b.chunks = append(b.chunks, next)
}

// skips reports whether later output may take the place of a chunk.
func (b *backlog) skips(c chunk) bool { return b.hurried || b.large && c.offset >= model.LogHead }

// take returns an empty chunk if there is none.
func (b *backlog) take() (next chunk) {
	if len(b.chunks) > 0 {
		next = b.chunks[0]
		b.chunks = slices.Delete(b.chunks, 0, 1)
	}
	return next
}

func (b *backlog) full() bool {
	if b.hurried || len(b.chunks) == 0 {
		return false
	}
	if b.large {
		return b.written < model.LogHead && len(b.chunks)*chunkSize >= maxUnsent
	}
	return len(b.chunks[0].data) == chunkSize
}

// pressing reports whether the next chunk should be sent without waiting for more.
func (b *backlog) pressing() bool {
	return len(b.chunks) > 0 && len(b.chunks[0].data) == chunkSize && !b.skips(b.chunks[0])
}
