package store

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/rota/rota/internal/model"
)

// Shorter output seldom gets any smaller.
const worthCompressing = 128

// Both fail only for a wrong option.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(256<<10), zstd.WithEncoderConcurrency(4))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// Output is a piece of what an attempt wrote. One that did not come from Compress is stored as it is.
type Output struct {
	Raw        []byte
	compressed []byte
}

// Compress takes a while, so call it before the transaction.
func Compress(raw []byte) Output {
	if len(raw) >= worthCompressing {
		if compressed := encoder().EncodeAll(raw, nil); len(compressed) < len(raw) {
			return Output{raw, compressed}
		}
	}
	return Output{Raw: raw}
}

// StoredSize is how many bytes it takes in the store.
func (o Output) StoredSize() int {
	if o.compressed != nil {
		return len(o.compressed)
	}
	return len(o.Raw)
}

// decompress puts a note in place of what is damaged, or the rest of the log could not be read, nor its run closed.
func decompress(entry *model.Entry) {
	if entry.RawSize == 0 {
		return
	}
	var err error
	if entry.Output, err = decoder().DecodeAll(entry.Output, make([]byte, 0, entry.RawSize)); err != nil {
		entry.Output, entry.Reason = nil, fmt.Sprintf("%d bytes of the log are damaged in the store: %v", entry.RawSize, err)
	}
	entry.RawSize = 0
}
