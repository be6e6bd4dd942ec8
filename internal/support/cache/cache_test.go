package cache

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALookupIsSharedOutlivesItsCallerAndIsForgottenInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := New[int](8), 0
		load := func(ctx context.Context) (int, time.Duration, error) {
			time.Sleep(time.Second)
			loads++
			return loads, time.Minute, ctx.Err()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := c.Get(impatient, "k", load)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				_, err := c.Get(t.Context(), "k", load)
				assert.NoError(t, err)
			})
		}
		callers.Wait()
		for _, want := range []int{1, 2} {
			time.Sleep(58 * time.Second)
			got, err := c.Get(t.Context(), "k", load)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	})
}
