// Package cache keeps values in memory, up to a number of bytes.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overhead is about what the cache itself needs for an entry.
const overhead = 200

// Cache drops the least recently used values when it is full. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limit int

	mu      sync.Mutex // Guards the fields below.
	entries *simplelru.LRU[K, *entry[V]]
	size    int
}

type entry[V any] struct {
	value V
	size  int
	used  bool // Since the last DropIdle.
}

// New returns a cache of at most limit bytes. Beyond those it can hold one value of any size, which would cost the most to make again.
func New[K comparable, V any](limit int) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e *entry[V]) { c.size -= e.size }) // Fails only for a size below 1.
	return c
}

// Get finds a value.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, found := c.entries.Get(key)
	if !found {
		return value, false
	}
	e.used = true
	return e.value, true
}

// Add keeps a value that takes, with its key, about size bytes.
func (c *Cache[K, V]) Add(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	size = min(size+overhead, c.limit*2/3)
	c.entries.Add(key, &entry[V]{value, size, true})
	for c.size += size; c.size > c.limit; {
		c.entries.RemoveOldest()
	}
}

// DropIdle drops the values that nobody has asked for since it was last called.
func (c *Cache[K, V]) DropIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.entries.Keys() {
		if e, _ := c.entries.Peek(key); e.used {
			e.used = false
		} else {
			c.entries.Remove(key)
		}
	}
}
