package openstack

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func vouch(expiresIn time.Duration) http.HandlerFunc {
	return answer(http.StatusOK, fmt.Sprintf(`{"token": {"user": {"id": "u"}, "project": {"id": "p"}, "roles": [{"name": "Admin"}], "expires_at": %q}}`,
		time.Now().Add(expiresIn).Format(time.RFC3339)))
}

func TestAGoodTokenIsCheckedOnce(t *testing.T) {
	c := newFakeCloud(t, Options{TokenCacheTTL: time.Hour}, vouch(time.Hour))
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if identity, err := c.Validate(t.Context(), "alice"); assert.NoError(t, err) {
				assert.Equal(t, "p", identity.ProjectID)
				assert.True(t, identity.HasRole("admin"))
				assert.False(t, identity.HasRole("service"))
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 1, c.calls.Load())
}

func TestATokenIsNotRememberedPastTheTTLOrItsExpiry(t *testing.T) {
	for ttl, expiresIn := range map[time.Duration]time.Duration{time.Nanosecond: time.Hour, time.Hour: -time.Second} {
		c := newFakeCloud(t, Options{TokenCacheTTL: ttl}, vouch(expiresIn))
		for range 2 {
			_, err := c.Validate(t.Context(), "alice")
			require.NoError(t, err)
		}
		assert.EqualValues(t, 2, c.calls.Load())
	}
}

func TestOnlyKeystonesRefusalMakesATokenInvalid(t *testing.T) {
	for status, invalid := range map[int]bool{404: true, 401: false, 403: false, 503: false, 200: false} {
		_, err := newFakeCloud(t, Options{Attempts: 1}, answer(status, "{}")).Validate(t.Context(), "alice")
		require.Error(t, err, status)
		if invalid {
			assert.ErrorIs(t, err, ErrInvalidToken)
		} else {
			assert.NotErrorIs(t, err, ErrInvalidToken, status)
		}
	}
}

func TestAMalformedTokenIsNotSent(t *testing.T) {
	c := newFakeCloud(t, Options{}, vouch(time.Hour))
	for _, token := range []string{"", "a b", "a\r\nb", "é", strings.Repeat("a", maxTokenBytes+1)} {
		_, err := c.Validate(t.Context(), token)
		assert.ErrorIs(t, err, ErrInvalidToken)
	}
	assert.Zero(t, c.calls.Load())
}
