package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/openstack"
)

// roleKeystone takes a token for its one role, as ROLE or ROLE@SCOPE.
type roleKeystone struct{}

func (roleKeystone) Validate(_ context.Context, token string) (*openstack.Identity, error) {
	switch token {
	case "expired":
		return nil, openstack.ErrInvalidToken
	case "outage":
		return nil, errors.New("connection refused")
	}
	role, scope, _ := strings.Cut(token, "@")
	if scope == "system" {
		return &openstack.Identity{UserID: "u1", Roles: []string{role}, System: true}, nil
	}
	return &openstack.Identity{UserID: "u1", Roles: []string{role}, ProjectID: scope}, nil
}

func guarded(auth Auth, changes ...func(*Options)) *Router {
	router := newRouter(append(changes, func(o *Options) { o.Auth = auth })...)
	router.Operator.HandleFunc("/v1/thing", func(w http.ResponseWriter, r *http.Request) {
		WriteJSON(w, http.StatusOK, Caller(r.Context()).UserID)
	})
	return router
}

func TestKeystoneRoles(t *testing.T) {
	router := guarded(Auth{Keystone: roleKeystone{}})
	for token, status := range map[string]int{
		"admin": 200, "Service": 200, "member": 403, "reader": 403, "": 401, "expired": 401, "outage": 503,
	} {
		assert.Equal(t, status, call(router, "GET", "/v1/thing", "", "X-Auth-Token", token).Code, token)
	}
	assert.Equal(t, "u1", decoded[string](t, call(router, "GET", "/v1/thing", "", "X-Auth-Token", "admin"), 200))
}

func TestConfiguredToken(t *testing.T) {
	var log bytes.Buffer
	router := guarded(Auth{Token: "s3cret"}, loggingTo(&log))
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"X-Auth-Token", "s3cret", 200},
		{"Authorization", "bearer s3cret", 200},
		{"X-Auth-Token", "s3cret2", 401},
		{"Authorization", "Bearer", 401},
		{"Authorization", "s3cret", 401},
	} {
		answer := call(router, "POST", "/v1/thing?token=s3cret", `"s3cret"`, c.header, c.value, "Host", "berth.example.org")
		assert.Equal(t, c.status, answer.Code, c)
		assert.Equal(t, c.status == 401, answer.Header().Get("WWW-Authenticate") != "")
	}
	assert.Equal(t, 200, call(router, "GET", "/healthz", "").Code)
	assert.Contains(t, log.String(), "status=401")
	assert.NotContains(t, log.String(), "s3cret")
}

func TestOpenServerKeepsWebPagesOut(t *testing.T) {
	router := guarded(Auth{})
	for _, c := range []struct {
		method  string
		headers []string
		status  int
	}{
		{"POST", []string{"Host", "127.0.0.1:8780"}, 200},
		{"POST", []string{"Host", "[::1]:8780"}, 200},
		{"POST", []string{"Origin", "http://localhost", "Sec-Fetch-Site", "same-origin"}, 200},
		{"POST", []string{"Origin", "https://example.org"}, 403},
		{"POST", []string{"Origin", "null"}, 403},
		{"DELETE", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{"GET", []string{"Host", "rebound.example.org:8780"}, 403},
		{"GET", []string{"Host", "localhost.example.org"}, 403},
	} {
		assert.Equal(t, c.status, call(router, c.method, "/v1/thing", "", c.headers...).Code, c)
	}
}
