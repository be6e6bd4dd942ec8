package volumecache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

const ttl, latency = 30 * time.Second, time.Second

// cinder reads its answer at once, and takes a while to deliver it.
type cinder struct {
	hoststate.Catalog
	host    atomic.Value
	err     error
	lookups atomic.Int64
}

func (c *cinder) Volume(ctx context.Context, id string) (*hoststate.Volume, error) {
	c.lookups.Add(1)
	volume := &hoststate.Volume{ID: id, Host: c.host.Load().(string)}
	switch id {
	case "hangs":
		<-ctx.Done()
	case "panics":
		panic("a bug")
	}
	time.Sleep(latency)
	if err := errors.Join(c.err, ctx.Err()); err != nil {
		return nil, err
	}
	return volume, nil
}

// withCache runs a test on a clock of its own.
func withCache(t *testing.T, test func(*testing.T, *Cache, *cinder)) {
	synctest.Test(t, func(t *testing.T) {
		behind := &cinder{}
		behind.host.Store("node1@lvm")
		test(t, New(behind, Options{Size: 2, TTL: ttl, Timeout: 10 * time.Second}), behind)
	})
}

func hostOf(t *testing.T, cache *Cache, id string) string {
	volume, err := cache.Volume(t.Context(), id)
	if !assert.NoError(t, err) {
		return ""
	}
	return volume.Host
}

func TestConcurrentCallersShareOneLookup(t *testing.T) {
	withCache(t, func(t *testing.T, cache *Cache, behind *cinder) {
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() { assert.Equal(t, "node1@lvm", hostOf(t, cache, "a")) })
		}
		callers.Wait()
		hostOf(t, cache, "A")
		assert.EqualValues(t, 1, behind.lookups.Load())
		assert.EqualValues(t, 1, cache.Misses())
		assert.EqualValues(t, 100, cache.Hits())
	})
}

func TestFirstCallerMayLeave(t *testing.T) {
	withCache(t, func(t *testing.T, cache *Cache, behind *cinder) {
		impatient, cancel := context.WithTimeout(t.Context(), latency/2)
		defer cancel()
		_, err := cache.Volume(impatient, "a")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, "node1@lvm", hostOf(t, cache, "a"))
		assert.EqualValues(t, 1, behind.lookups.Load())
	})
}

func TestMigrationIsSeenWithinTheTTL(t *testing.T) {
	withCache(t, func(t *testing.T, cache *Cache, behind *cinder) {
		hostOf(t, cache, "a")
		behind.host.Store("node2@lvm")
		time.Sleep(ttl - latency - time.Nanosecond)
		assert.Equal(t, "node1@lvm", hostOf(t, cache, "a"))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, "node2@lvm", hostOf(t, cache, "a"))
	})
}

func TestFailuresAndUnplacedVolumesAreNotKept(t *testing.T) {
	withCache(t, func(t *testing.T, cache *Cache, behind *cinder) {
		behind.err = hoststate.ErrNotFound
		_, err := cache.Volume(t.Context(), "a")
		require.ErrorIs(t, err, hoststate.ErrNotFound)
		behind.err = nil
		behind.host.Store("")
		assert.Empty(t, hostOf(t, cache, "a"))
		behind.host.Store("node2@lvm")
		assert.Equal(t, "node2@lvm", hostOf(t, cache, "a"))
	})
}

func TestLookupThatHangsOrPanicsFailsItsCallers(t *testing.T) {
	withCache(t, func(t *testing.T, cache *Cache, _ *cinder) {
		_, err := cache.Volume(t.Context(), "hangs")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = cache.Volume(t.Context(), "panics")
		assert.ErrorContains(t, err, "a bug")
	})
}

func TestForget(t *testing.T) {
	withCache(t, func(t *testing.T, cache *Cache, behind *cinder) {
		hostOf(t, cache, "a")
		behind.host.Store("node2@lvm")
		cache.Forget("A")
		assert.Equal(t, "node2@lvm", hostOf(t, cache, "a"))

		// A lookup that began before Forget must not bring the old host back.
		go hostOf(t, cache, "b")
		synctest.Wait()
		behind.host.Store("node3@lvm")
		cache.Forget("b")
		time.Sleep(2 * latency)
		assert.Equal(t, "node3@lvm", hostOf(t, cache, "b"))
	})
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	withCache(t, func(t *testing.T, cache *Cache, behind *cinder) {
		for _, id := range []string{"a", "b", "a", "c", "a"} {
			hostOf(t, cache, id)
		}
		assert.EqualValues(t, 3, behind.lookups.Load())
		hostOf(t, cache, "b")
		assert.EqualValues(t, 4, behind.lookups.Load())
	})
}
