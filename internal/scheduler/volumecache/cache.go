// Package volumecache remembers, for a while, where volumes are.
package volumecache

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/berth/berth/hoststate"
)

// Options bound a [Cache]. All must be positive.
type Options struct {
	Size int
	// TTL counts from the start of a lookup, so a move is seen within it.
	TTL time.Duration
	// Timeout bounds a lookup, which no caller's context can end.
	Timeout time.Duration
}

// Cache is a catalog whose Volume is cached. It is safe for concurrent use.
type Cache struct {
	hoststate.Catalog
	options      Options
	hits, misses atomic.Uint64

	mu      sync.Mutex
	known   *simplelru.LRU[string, *lookup]
	pending map[string]*lookup
}

type lookup struct {
	expires time.Time
	done    chan struct{}
	volume  *hoststate.Volume
	err     error
}

// New wraps a catalog.
func New(catalog hoststate.Catalog, options Options) (*Cache, error) {
	known, err := simplelru.NewLRU[string, *lookup](options.Size, nil)
	if err != nil {
		return nil, fmt.Errorf("volume cache: %w", err)
	}
	return &Cache{Catalog: catalog, options: options, known: known, pending: map[string]*lookup{}}, nil
}

// Volume makes one lookup however many callers wait for it. It keeps neither a
// failure nor a volume without a host, as the next answer may differ.
func (c *Cache) Volume(ctx context.Context, id string) (*hoststate.Volume, error) {
	l := c.join(ctx, id)
	select {
	case <-l.done:
		return l.volume, l.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Cache) join(ctx context.Context, id string) *lookup {
	key, now := strings.ToLower(id), time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	l, found := c.known.Get(key)
	if !found || !now.Before(l.expires) {
		l, found = c.pending[key]
	}
	if found {
		c.hits.Add(1)
		return l
	}
	c.misses.Add(1)
	l = &lookup{expires: now.Add(c.options.TTL), done: make(chan struct{})}
	c.pending[key] = l
	go c.fetch(context.WithoutCancel(ctx), key, id, l)
	return l
}

func (c *Cache) fetch(ctx context.Context, key, id string, l *lookup) {
	defer close(l.done)
	l.volume, l.err = c.ask(ctx, id)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[key] != l {
		return // Forgotten meanwhile.
	}
	delete(c.pending, key)
	if l.err == nil && l.volume.Host != "" {
		c.known.Add(key, l)
	} else {
		c.known.Remove(key)
	}
}

func (c *Cache) ask(ctx context.Context, id string) (volume *hoststate.Volume, err error) {
	defer func() {
		// This goroutine is not the request's, so a panic would end the process.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("volume lookup: panic: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	return c.Catalog.Volume(ctx, id)
}

// Forget makes the next caller look the volume up afresh, even if a lookup is under way.
func (c *Cache) Forget(id string) {
	key := strings.ToLower(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Remove(key)
	delete(c.pending, key)
}

// Hits counts the calls that needed no lookup of their own.
func (c *Cache) Hits() uint64 { return c.hits.Load() }

// Misses counts the lookups.
func (c *Cache) Misses() uint64 { return c.misses.Load() }
