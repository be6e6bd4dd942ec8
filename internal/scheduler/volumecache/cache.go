// Package volumecache remembers, for a while, where volumes are.
package volumecache

import (
	"context"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/cache"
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
	*cache.Cache[*hoststate.Volume]
	options Options
}

// New wraps a catalog.
func New(catalog hoststate.Catalog, options Options) *Cache {
	return &Cache{catalog, cache.New[*hoststate.Volume](options.Size), options}
}

// Volume keeps neither a failure nor a volume without a host, as the next answer may differ.
func (c *Cache) Volume(ctx context.Context, id string) (*hoststate.Volume, error) {
	return c.Get(ctx, strings.ToLower(id), func(ctx context.Context) (*hoststate.Volume, time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
		defer cancel()
		volume, err := c.Catalog.Volume(ctx, id)
		if err != nil || volume.Host == "" {
			return volume, 0, err
		}
		return volume, c.options.TTL, nil
	})
}

// Forget makes the next caller look the volume up afresh.
func (c *Cache) Forget(id string) { c.Cache.Forget(strings.ToLower(id)) }
