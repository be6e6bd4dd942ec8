package cloudtest

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// Act runs a server action as an admin. It returns the server once that is done, and Nova's id of the request.
func (e *Env) Act(t testing.TB, id, action string, arguments any, wantStatus string) (Server, string) {
	t.Helper()
	answer := Microversion(e.Admin.Nova, "2.56").Call(t, http.MethodPost, "/servers/"+id+"/action", Object{action: arguments})
	require.Less(t, answer.Status, http.StatusMultipleChoices, "%s: %s", action, answer)
	var server Server
	berthtest.Eventually(t, action+" is done", func() error {
		server = e.AwaitServer(t, id)
		require.NotEqual(t, "ERROR", server.Status, "%s: %+v", action, server)
		if server.Status != wantStatus {
			return fmt.Errorf("the server is %s", server.Status)
		}
		return nil
	})
	return server, answer.Header.Get("X-OpenStack-Request-ID")
}

// TakeDown stops a host, and tells Nova so, until the test ends.
func (e *Env) TakeDown(t testing.TB, host string) {
	forceDown := func(down bool) error {
		body := Object{"host": host, "binary": "nova-compute", "forced_down": down}
		return Microversion(e.Admin.Nova, "2.11").Try(http.MethodPut, "/os-services/force-down", body, nil)
	}
	// Nova clears the flag only once the restarted service has tidied up.
	t.Cleanup(func() { berthtest.Eventually(t, "the host is back", func() error { return forceDown(false) }) })
	StopService(t, "nova-compute-"+host)
	require.NoError(t, forceDown(true))
}

// AwaitEvacuated waits for the new host, which Nova records only after it has made the server active.
func (e *Env) AwaitEvacuated(t testing.TB, id, from string) (server Server) {
	t.Helper()
	berthtest.Eventually(t, "the server has left", func() error {
		if server = e.AwaitActive(t, id); server.Host == from {
			return fmt.Errorf("it is on %s", from)
		}
		return nil
	})
	return server
}

// NewImage uploads a few bytes as the member, and returns the id.
func (e *Env) NewImage(t testing.TB) string {
	id, glance := uuid.NewString(), e.Member.Glance
	glance.Must(t, http.MethodPost, "/v2/images", Object{"id": id, "name": e.Name("image"), "disk_format": "raw", "container_format": "bare"}, nil)
	t.Cleanup(func() { glance.Must(t, http.MethodDelete, "/v2/images/"+id, nil, nil) })
	glance.With("Content-Type", "application/octet-stream").Must(t, http.MethodPut, "/v2/images/"+id+"/file", "nothing", nil)
	return id
}
