// Package wait pauses, and waits for concurrent work, for as long as a context allows.
package wait

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Sleep reports whether the time has passed, and false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Backoff is the pause after the nth failure in a row, counting from 1: first, doubled each time up to most.
func Backoff(nth int, first, most time.Duration) time.Duration {
	return min(first<<min(max(nth-1, 0), 20), most)
}

// Each visits the items, limit at a time, until a visit fails or ctx ends.
func Each[T any](ctx context.Context, limit int, items []T, visit func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return visit(running, item) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
