package openstack

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/cache"
)

const cacheSize = 4096

// cached keeps a good answer for the source's CacheTTL.
func cached[T any](
	ctx context.Context, s *Source, in *cache.Cache[*T], key string, load func(context.Context, string) (*T, error),
) (*T, error) {
	return in.Get(ctx, key, func(ctx context.Context) (*T, time.Duration, error) {
		value, err := load(ctx, key)
		return value, s.options.CacheTTL, err
	})
}

func notFound(kind, id string) error {
	return fmt.Errorf("%s %.80q: %w", kind, id, hoststate.ErrNotFound)
}

// lookupError wraps [hoststate.ErrNotFound] only if the service itself says so.
func lookupError(kind, id string, err error) error {
	if openstack.Missing(err) {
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

// isUUID reports whether id has the form of OpenStack's ids, and so is safe in a path.
func isUUID(id string) bool {
	return (len(id) == 36 || len(id) == 32) && uuid.Validate(id) == nil
}
