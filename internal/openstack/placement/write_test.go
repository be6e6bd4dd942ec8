package placement

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack"
)

// failing returns a client whose Placement gives one answer to its first calls, and 204 to the rest.
func failing(t *testing.T, times int32, status int, body string) (*Client, *atomic.Int32) {
	calls := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/v3/auth/tokens":
			w.Header().Set("X-Subject-Token", "token")
			w.WriteHeader(http.StatusCreated)
			fmt.Fprintf(w, `{"token": {"expires_at": "2099-01-01T00:00:00Z", "catalog": [{"type": "placement",
				"endpoints": [{"interface": "public", "url": "http://%s"}]}]}}`, r.Host)
		case calls.Add(1) > times:
			w.WriteHeader(http.StatusNoContent)
		default:
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}))
	t.Cleanup(server.Close)
	auth := gophercloud.AuthOptions{IdentityEndpoint: server.URL, UserID: "berth", Password: "secret"}
	session, err := openstack.New(openstack.Credentials{Auth: auth}, openstack.Options{})
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return New(session), calls
}

var claim = map[string]Consumer{"server": {Resources: map[string]map[string]int64{"host": {"VCPU": 1}}}}

func TestABusyProviderIsTriedAgain(t *testing.T) {
	const busy = `{"errors": [{"code": "placement.concurrent_update", "detail": "Inventory changed"}]}`
	c, _ := failing(t, attempts-1, http.StatusConflict, busy)
	require.NoError(t, c.Set(t.Context(), claim))
	c, _ = failing(t, attempts, http.StatusConflict, busy)
	err := c.Set(t.Context(), claim)
	require.ErrorContains(t, err, "409")
	require.NotErrorAs(t, err, new(*NoRoom))
}

func TestAnUnknownOutcomeIsNotTriedAgain(t *testing.T) {
	for status, body := range map[int]string{
		http.StatusInternalServerError: `{"errors": [{"detail": "broken"}]}`,
		http.StatusGatewayTimeout:      "",
		http.StatusConflict:            "<html>not from Placement</html>",
	} {
		c, calls := failing(t, 1, status, body)
		assert.Equal(t, status, openstack.Status(c.Set(t.Context(), claim)))
		assert.EqualValues(t, 1, calls.Load())
	}
}

func TestAnEmptyAnswerIsNotAnEmptyConsumer(t *testing.T) {
	c, _ := failing(t, 1, http.StatusOK, "{}")
	_, err := c.Get(t.Context(), "server")
	require.ErrorContains(t, err, "unusable answer")
}
