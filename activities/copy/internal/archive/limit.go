package archive

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
)

// By default a file may unpack to the greater of these: a size, and so many times its own. Tables pack about 5 to 1.
const leastLimit, maxRatio = 1 << 30, 200

// Limit bounds what one file unpacks to, with all that is in it.
type Limit struct{ most, admitted uint64 }

// NewLimit takes the size of the file, and the limit that the user has set, or 0.
func NewLimit(packed int64, given uint64) *Limit {
	if given == 0 {
		given = max(leastLimit, maxRatio*uint64(packed))
	}
	return &Limit{most: given}
}

// Admit counts a size that is known before anything is unpacked.
func (l *Limit) Admit(size uint64) error {
	if size > l.most-l.admitted {
		return l.exceeded()
	}
	l.admitted += size
	return nil
}

func (l *Limit) exceeded() error {
	return fmt.Errorf("it unpacks to more than %s: if that is right, raise from.max_unpacked", humanize.IBytes(l.most))
}

// A guarded stream does not say its size. If it swells as few tables do, it is first unpacked to nowhere, which is far quicker than copying its rows.
type guarded struct {
	unpacked, packed *reader
	limit            *Limit
	// measure is nil once it has passed.
	measure func() error
}

func (l *Limit) guard(ctx context.Context, content *io.SectionReader, unpack func(io.Reader) (io.ReadCloser, error)) (io.ReadCloser, error) {
	open := func(measure func() error) (*guarded, error) {
		packed := fromStart(ctx, content)
		unpacked, err := unpack(packed)
		return &guarded{&reader{ctx: ctx, ReadCloser: unpacked}, packed, l, measure}, err
	}
	return open(func() error {
		again, err := open(nil)
		if err != nil {
			return err
		}
		defer again.Close()
		_, err = io.Copy(io.Discard, again)
		return err
	})
}

func (g *guarded) Read(p []byte) (int, error) {
	if g.measure != nil && g.unpacked.count > maxRatio*g.packed.count {
		if err := g.measure(); err != nil {
			return 0, err
		}
		g.measure = nil
	}
	n, err := g.unpacked.Read(p)
	if uint64(g.unpacked.count) > g.limit.most {
		return 0, g.limit.exceeded()
	}
	return n, err
}

func (g *guarded) Close() error { return g.unpacked.Close() }
