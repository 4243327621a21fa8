package workdir

import (
	"context"
	"io"
	"math"
	"os"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/rota/rota/internal/manifest"
)

// block is the least room that a file takes.
const block = 4 << 10

// cache keeps contents on disk, up to a size. A step can reach it, so whoever reads it verifies what it has.
type cache struct {
	home  *home
	limit int64

	mu       sync.Mutex // Guards the fields below.
	entries  *simplelru.LRU[string, cached]
	size     int64
	fetching map[string]chan struct{}
}

type cached struct {
	path string
	size int64
}

func newCache(h *home, limit int64) *cache {
	c := &cache{home: h, limit: limit, fetching: map[string]chan struct{}{}}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, entry cached) { // Fails only for a size below 1.
		c.size -= entry.size
		_ = os.Remove(entry.path)
	})
	return c
}

// takes reports whether a file is small enough not to push all else out.
func (c *cache) takes(f manifest.File) bool { return f.Size > 0 && f.Size <= c.limit/4 }

// open returns nil if the cache lacks the content.
func (c *cache) open(f manifest.File) *os.File {
	c.mu.Lock()
	entry, found := c.entries.Get(f.Hash)
	c.mu.Unlock()
	if !found {
		return nil
	}
	file, err := os.OpenFile(entry.path, readOnly, 0)
	if err != nil {
		return nil
	}
	return file
}

func (c *cache) drop(f manifest.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(f.Hash)
}

// moveIn takes a file that is said to have the content, and leaves it where it is if it cannot.
func (c *cache) moveIn(f manifest.File, from string) {
	if path := c.home.newPath("content"); c.takes(f) && os.Rename(from, path) == nil {
		c.add(f, path)
	}
}

func (c *cache) add(f manifest.File, path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(f.Hash)
	entry := cached{path, max(f.Size, block)}
	c.entries.Add(f.Hash, entry)
	for c.size += entry.size; c.size > c.limit; {
		c.entries.RemoveOldest()
	}
}

// tee keeps the content that use reads, if use succeeds.
func (c *cache) tee(f manifest.File, content io.Reader, use func(io.Reader) error) error {
	if !c.takes(f) {
		return use(content)
	}
	file, err := os.OpenFile(c.home.newPath("content"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = use(io.TeeReader(content, file))
	if file.Close() == nil && err == nil {
		c.add(f, file.Name())
	} else {
		_ = os.Remove(file.Name())
	}
	return err
}

// claim makes the caller the one to fetch a content, until it calls done. If another is at it, it waits for that, and done is nil.
func (c *cache) claim(ctx context.Context, hash string) (done func()) {
	c.mu.Lock()
	over, busy := c.fetching[hash]
	if !busy {
		over = make(chan struct{})
		c.fetching[hash] = over
	}
	c.mu.Unlock()
	if busy {
		select {
		case <-over:
		case <-ctx.Done():
		}
		return nil
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.fetching, hash)
		close(over)
	}
}
