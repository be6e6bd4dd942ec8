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

func validToken(expiresIn time.Duration) http.HandlerFunc {
	return answer(http.StatusOK, fmt.Sprintf(
		`{"token": {"user": {"id": "u"}, "project": {"id": "p"}, "roles": [{"name": "Admin"}], "expires_at": %q}}`,
		time.Now().Add(expiresIn).Format(time.RFC3339)))
}

func TestAGoodTokenIsCheckedOnce(t *testing.T) {
	c := newFakeCloud(t, Options{TokenCacheTTL: time.Hour}, validToken(time.Hour))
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
		c := newFakeCloud(t, Options{TokenCacheTTL: ttl}, validToken(expiresIn))
		for range 2 {
			_, err := c.Validate(t.Context(), "alice")
			require.NoError(t, err)
		}
		assert.EqualValues(t, 2, c.calls.Load())
	}
}

func TestOnlyKeystonesRefusalMakesATokenInvalid(t *testing.T) {
	for status, want := range map[int]string{
		404: ErrInvalidToken.Error(), 401: "answered 401", 403: "answered 403", 503: "answered 503", 200: "lacks the user",
	} {
		_, err := newFakeCloud(t, Options{Attempts: 1}, answer(status, "{}")).Validate(t.Context(), "alice")
		require.ErrorContains(t, err, want, status)
		if status == http.StatusNotFound {
			assert.ErrorIs(t, err, ErrInvalidToken)
		} else {
			assert.NotErrorIs(t, err, ErrInvalidToken, status)
		}
	}
}

func TestAMalformedTokenIsNotSent(t *testing.T) {
	c := newFakeCloud(t, Options{}, validToken(time.Hour))
	for _, token := range []string{"", "a b", "a\r\nb", "é", strings.Repeat("a", maxTokenBytes+1)} {
		_, err := c.Validate(t.Context(), token)
		assert.ErrorIs(t, err, ErrInvalidToken)
	}
	assert.Zero(t, c.calls.Load())
}
