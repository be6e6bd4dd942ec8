package openstack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/support/requestid"
)

type object = map[string]any

// fakeCloud is a Keystone that issues token-1, token-2 and so on. Its handler
// answers every other call.
type fakeCloud struct {
	*Session
	url           string
	logins, calls atomic.Int32
	refuseLogins  atomic.Bool
}

func newFakeCloud(t *testing.T, options Options, handler http.HandlerFunc) *fakeCloud {
	t.Helper()
	c := &fakeCloud{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.Path == "/v3/auth/tokens" {
			c.issue(w, r)
			return
		}
		c.calls.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	session, err := New(Credentials{
		Auth:      gophercloud.AuthOptions{IdentityEndpoint: server.URL, UserID: "berth", Password: "secret"},
		Endpoints: map[Service]Endpoint{Nova: {Region: "east"}},
	}, options)
	require.NoError(t, err)
	t.Cleanup(session.Close)
	c.Session, c.url = session, server.URL
	return c
}

func (c *fakeCloud) issue(w http.ResponseWriter, r *http.Request) {
	n := c.logins.Add(1)
	if c.refuseLogins.Load() {
		answer(http.StatusUnauthorized, "wrong password: secret")(w, r)
		return
	}
	at := func(region, face, path string) object {
		return object{"region": region, "interface": face, "url": "http://" + r.Host + path}
	}
	// This Keystone's clock is years behind.
	issued := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	w.Header().Set(subjectTokenHeader, fmt.Sprint("token-", n))
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(object{"token": object{
		"issued_at": issued, "expires_at": issued.Add(time.Hour), "project": object{"id": "own"},
		"catalog": []object{
			{"type": "compute", "endpoints": []object{
				at("west", "public", "/west"), at("east", "admin", "/admin"), at("east", "public", "/nova/v2.1/own"),
			}},
			{"type": "volume", "endpoints": []object{at("east", "public", "/cinder/v1/own")}},
			{"type": "volumev3", "endpoints": []object{at("east", "public", "/cinder/v3/own")}},
			{"type": "image", "endpoints": []object{at("east", "public", "/glance")}},
		},
	}})
}

// call sends a request to Nova as the service account.
func (c *fakeCloud) call(ctx context.Context, method string) error {
	client, err := c.Client(ctx, Nova)
	if err != nil {
		return err
	}
	options := &gophercloud.RequestOpts{JSONResponse: new(object), OkCodes: []int{http.StatusOK}}
	if method == http.MethodPost {
		options.JSONBody = object{"name": "web"}
	}
	_, err = client.Request(ctx, method, client.ServiceURL("servers")+"?secret", options) //nolint:bodyclose // closed once decoded
	return err
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(requestid.Header, "req-fake")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}
