package openstack

import (
	"context"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/berth/berth/hoststate"
)

const cacheSize = 4096

// cache keeps good answers for a while. Concurrent misses share one lookup.
type cache[T any] struct {
	ttl     time.Duration
	entries *lru.Cache[string, cached[T]]
	lookups singleflight.Group
}

type cached[T any] struct {
	value *T
	until time.Time
}

func newCache[T any](ttl time.Duration) *cache[T] {
	entries, _ := lru.New[string, cached[T]](cacheSize) // fails only for a size below 1
	return &cache[T]{ttl: ttl, entries: entries}
}

func (c *cache[T]) fresh(key string) (*T, bool) {
	entry, found := c.entries.Get(key)
	return entry.value, found && time.Now().Before(entry.until)
}

func (c *cache[T]) get(ctx context.Context, key string, load func(context.Context, string) (*T, error)) (*T, error) {
	if value, ok := c.fresh(key); ok {
		return value, nil
	}
	lookup := c.lookups.DoChan(key, func() (any, error) {
		if value, ok := c.fresh(key); ok {
			return value, nil
		}
		// Others may be waiting, so the lookup outlives a caller that gives up.
		value, err := load(context.WithoutCancel(ctx), key)
		if err == nil {
			c.entries.Add(key, cached[T]{value, time.Now().Add(c.ttl)})
		}
		return value, err
	})
	select {
	case result := <-lookup:
		return result.Val.(*T), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func notFound(kind, id string) error {
	return fmt.Errorf("%s %.80q: %w", kind, id, hoststate.ErrNotFound)
}

// lookupError keeps "it does not exist" apart from "cannot tell".
func lookupError(kind, id string, err error) error {
	if missing(err) {
		return notFound(kind, id)
	}
	return fmt.Errorf("look up %s %.80q: %w", kind, id, err)
}

func convert[From, To any](items []From, change func(From) To) []To {
	var changed []To
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
