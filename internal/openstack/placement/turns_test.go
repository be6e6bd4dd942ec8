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
		var all turns
		try := func(providers ...string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			leave, err := all.take(ctx, providers)
			leave()
			return err
		}
		leave, err := all.take(t.Context(), []string{"b"})
		require.NoError(t, err)
		require.ErrorIs(t, try("a", "b"), context.DeadlineExceeded)
		require.NoError(t, try("a", "c"), "a write that gave up holds nothing")
		leave()
		require.NoError(t, try("a", "b"))
	})
}
