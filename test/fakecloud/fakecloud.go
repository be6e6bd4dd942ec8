// Package fakecloud is an OpenStack of canned answers, for unit tests and injected faults.
package fakecloud

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/requestid"
)

// Cloud answers each "METHOD /path" from a script, and anything else as a proxy that has lost the service would.
type Cloud struct {
	*openstack.Session

	mu      sync.Mutex
	scripts map[string][]Answer
	sent    []string
}

// Answer is one that the service itself gives.
type Answer struct {
	Status int
	Body   string
}

// OK is a 200.
func OK(body string) Answer { return Answer{http.StatusOK, body} }

// NotFound is how Nova and Cinder say that a thing does not exist.
var NotFound = Answer{http.StatusNotFound, `{"itemNotFound": {"code": 404, "message": "It could not be found."}}`}

const login = `{"token": {"expires_at": "2999-01-01T00:00:00Z", "project": {"id": "own"}, "catalog": [
	{"type": "compute", "endpoints": [{"interface": "public", "url": "http://%[1]s/nova/v2.1"}]},
	{"type": "volumev3", "endpoints": [{"interface": "public", "url": "http://%[1]s/cinder/v3"}]},
	{"type": "image", "endpoints": [{"interface": "public", "url": "http://%[1]s/glance"}]}]}}`

// New starts a cloud on loopback for as long as the test runs.
func New(t *testing.T) *Cloud {
	c := &Cloud{scripts: map[string][]Answer{}}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	auth := gophercloud.AuthOptions{IdentityEndpoint: server.URL, UserID: "berth", Password: "secret"}
	var err error
	c.Session, err = openstack.New(openstack.Credentials{Auth: auth}, openstack.Options{Attempts: 1})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// On gives a route its answers in turn. The last one is repeated.
func (c *Cloud) On(route string, answers ...Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scripts[route] = answers
}

// Sent returns the bodies of the requests so far that had one, logins aside.
func (c *Cloud) Sent() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.sent)
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := r.Method + " " + r.URL.Path
	if route == "POST /v3/auth/tokens" {
		w.Header().Set("X-Subject-Token", "token")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, login, r.Host)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if body, _ := io.ReadAll(r.Body); len(body) > 0 {
		c.sent = append(c.sent, string(body))
	}
	script := c.scripts[route]
	if script == nil {
		http.Error(w, "<html><h1>404 Not Found</h1></html>", http.StatusNotFound)
		return
	}
	c.scripts[route] = script[min(1, len(script)-1):]
	w.Header().Set(requestid.Header, "req-fake")
	w.WriteHeader(script[0].Status)
	fmt.Fprint(w, script[0].Body)
}
