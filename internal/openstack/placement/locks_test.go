package placement

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWritesTakeTurnsAtAProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all providerLocks
		try := func(providers ...string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			unlock, err := all.lock(ctx, providers)
			unlock()
			return err
		}
		unlock, err := all.lock(t.Context(), []string{"b"})
		require.NoError(t, err)
		require.ErrorIs(t, try("a", "b"), context.DeadlineExceeded)
		require.NoError(t, try("a", "c"), "a write that gave up holds nothing")
		unlock()
		require.NoError(t, try("a", "b"))
	})
}
