// Package cache keeps the answers of slow lookups for a while, in an LRU.
package cache

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Load looks a value up, and says how long it may be kept, counted from the lookup's start.
type Load[V any] func(context.Context) (value V, ttl time.Duration, err error)

// Cache is safe for concurrent use. Unlike golang-lru's expirable cache it gives each
// entry its own lifetime, and makes one lookup however many callers wait for it.
type Cache[V any] struct {
	hits, misses atomic.Uint64

	mu      sync.Mutex
	known   *simplelru.LRU[string, *lookup[V]]
	pending map[string]*lookup[V]
}

type lookup[V any] struct {
	began time.Time
	done  chan struct{}
	value V
	ttl   time.Duration
	err   error
}

// New returns a cache of that many entries, or of one if size is less.
func New[V any](size int) *Cache[V] {
	known, _ := simplelru.NewLRU[string, *lookup[V]](max(size, 1), nil) // It fails only for a size below 1.
	return &Cache[V]{known: known, pending: map[string]*lookup[V]{}}
}

// Get keeps no failure. Others may be waiting, so load goes on when the caller's ctx ends.
func (c *Cache[V]) Get(ctx context.Context, key string, load Load[V]) (value V, _ error) {
	l := c.join(ctx, key, load)
	select {
	case <-l.done:
		return l.value, l.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (c *Cache[V]) join(ctx context.Context, key string, load Load[V]) *lookup[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	l, found := c.known.Get(key)
	if !found || time.Since(l.began) >= l.ttl {
		l, found = c.pending[key]
	}
	if found {
		c.hits.Add(1)
		return l
	}
	c.misses.Add(1)
	l = &lookup[V]{began: time.Now(), done: make(chan struct{})}
	c.pending[key] = l
	go func() {
		defer c.finish(key, l)
		l.value, l.ttl, l.err = load(context.WithoutCancel(ctx))
	}()
	return l
}

func (c *Cache[V]) finish(key string, l *lookup[V]) {
	defer close(l.done)
	// This goroutine is not the request's, so a panic would end the process.
	if cause := recover(); cause != nil {
		l.err = fmt.Errorf("lookup: panic: %v", cause)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[key] != l {
		return // Forgotten meanwhile.
	}
	delete(c.pending, key)
	if c.known.Remove(key); l.err == nil && l.ttl > 0 {
		c.known.Add(key, l)
	}
}

// Forget makes the next caller look the key up afresh, even if a lookup is under way.
func (c *Cache[V]) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Remove(key)
	delete(c.pending, key)
}

// Hits counts the calls that needed no lookup of their own.
func (c *Cache[V]) Hits() uint64 { return c.hits.Load() }

// Misses counts the lookups.
func (c *Cache[V]) Misses() uint64 { return c.misses.Load() }
