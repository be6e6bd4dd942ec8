package openstack

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryFormOfAnExpiry(t *testing.T) {
	validate := func(expiry string) (*Identity, error) {
		body := fmt.Sprintf(`{"token": {"user": {"id": "u"}, "expires_at": %s}}`, expiry)
		return newFakeCloud(t, Options{}, answer(http.StatusOK, body)).Validate(t.Context(), "token")
	}
	for _, expiry := range []string{
		`"2099-01-02T03:04:05.000000Z"`, `"2099-01-02T05:04:05+02:00"`, `"2099-01-02T03:04:05"`, `"2099-01-02T03:04:05.000000"`,
	} {
		identity, err := validate(expiry)
		require.NoError(t, err, expiry)
		assert.Equal(t, time.Date(2099, 1, 2, 3, 4, 5, 0, time.UTC), identity.ExpiresAt.UTC(), expiry)
	}
	for expiry, want := range map[string]string{
		`null`: "lacks the user or the expiry", `""`: "lacks the user or the expiry", `"soon"`: "cannot parse",
		`5`: "cannot unmarshal",
	} {
		_, err := validate(expiry)
		assert.ErrorContains(t, err, want, expiry)
	}
}
