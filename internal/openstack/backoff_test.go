package openstack

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePauseAfterAFailedLoginDoublesToALimit(t *testing.T) {
	for status, limit := range map[int]time.Duration{http.StatusBadGateway: 5 * time.Second, http.StatusUnauthorized: time.Minute} {
		var b loginBackoff
		now := time.Now()
		for i := range 20 {
			require.NoError(t, b.waiting(now))
			err := b.failed(now, &StatusError{Status: status})
			now = now.Add(min(100*time.Millisecond<<i, limit))
			require.Equal(t, err, b.waiting(now.Add(-1)))
		}
	}
}

func TestCallsDuringThePauseDoNotLogIn(t *testing.T) {
	c := newFakeCloud(t, Options{}, answer(http.StatusOK, "{}"))
	c.refuseLogins.Store(true)
	c.backoff.failures = 100
	for range 50 {
		require.ErrorContains(t, c.call(t.Context(), http.MethodGet), "answered 401")
	}
	assert.EqualValues(t, 1, c.logins.Load())

	c.refuseLogins.Store(false)
	c.backoff.until = time.Now()
	require.NoError(t, c.call(t.Context(), http.MethodGet))
	assert.Zero(t, c.backoff)
}
