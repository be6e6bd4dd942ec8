//go:build openstack

// Package openstack_test checks Berth against a real OpenStack. See README.md.
package openstack_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

// The shipped policy, without Berth. If this fails, the cloud is at fault.
func TestNovaAcceptsAHostOnlyWithAServiceToken(t *testing.T) {
	env := cloudtest.New(t)
	host := env.Hosts[1].Name
	member := cloudtest.Microversion(env.Member.Nova, "2.74")
	vouched := member.With("X-Service-Token", cloudtest.SignIn(t, cloudtest.ServiceCloud()).Token)

	for field, value := range map[string]string{"host": host, "availability_zone": ":" + host} {
		boot := env.Boot(field).With(field, value)
		boot.Post(t, member).Expect(t, http.StatusForbidden)
		assert.Equal(t, host, env.AwaitActive(t, boot.Create(t, vouched)).Host)
	}
}

// novaFault checks that an answer is an error in Nova's shape, and returns its message.
func novaFault(t *testing.T, response berthtest.Response, status int, name string) string {
	t.Helper()
	var fault struct {
		Code    int
		Message string
	}
	response.Expect(t, status).DecodeKey(t, name, &fault)
	require.Equal(t, status, fault.Code)
	require.NotEmpty(t, fault.Message)
	return fault.Message
}

// hostsOf checks that the servers are ACTIVE, and counts them by host.
func hostsOf(t *testing.T, servers []cloudtest.Server) map[string]int {
	t.Helper()
	hosts := map[string]int{}
	for _, server := range servers {
		require.Equal(t, "ACTIVE", server.Status, "%+v", server)
		hosts[server.Host]++
	}
	return hosts
}

// awaitStatus repeats a GET until it is answered with this status.
func awaitStatus(t *testing.T, api berthtest.Client, path string, status int) {
	t.Helper()
	berthtest.Eventually(t, fmt.Sprintf("GET %s answers %d", path, status), func() error {
		if response := api.Call(t, http.MethodGet, path, nil); response.Status != status {
			return errors.New(response.String())
		}
		return nil
	})
}
