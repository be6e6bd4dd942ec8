//go:build openstack

// Package attach_test tests the volume queues against real Nova and Cinder. Only
// the node behind the hook is modelled.
package attach_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

const (
	unknownVolume = "5c0e4c0e-8f0b-4b53-8a3e-2c9f6f1d7a42"
	operations    = "/attachments/operations"
	nodeName      = "worker7"
)

// newVolumes creates a member's volumes, wherever Cinder likes.
func newVolumes(t testing.TB, env *cloudtest.Env, count int) []string {
	t.Helper()
	ids := make([]string, count)
	require.NoError(t, berthtest.Parallel(count, 4, func(i int) error {
		var answer struct{ Volume struct{ ID string } }
		err := env.Member.Cinder.Try(http.MethodPost, "/volumes", object{"volume": object{"name": env.Name("data"), "size": 1}}, &answer)
		ids[i] = answer.Volume.ID
		return err
	}))
	awaitVolumes(t, env, "available", ids...)
	return ids
}

func awaitVolumes(t testing.TB, env *cloudtest.Env, status string, ids ...string) {
	t.Helper()
	for _, id := range ids {
		env.AwaitVolume(t, id, func(v cloudtest.Volume) bool { return v.Status == status })
	}
}

type attachment struct{ ID, Status string }

func cinder(env *cloudtest.Env) berthtest.Client {
	return env.Admin.Cinder.With("OpenStack-API-Version", "volume 3.54")
}

// attachmentsOf lists a volume's attachments in Cinder, unfinished ones included.
func attachmentsOf(t testing.TB, env *cloudtest.Env, volume string) []attachment {
	t.Helper()
	var answer struct{ Attachments []attachment }
	cinder(env).Must(t, http.MethodGet, "/attachments?all_tenants=1&volume_id="+volume, nil, &answer)
	return answer.Attachments
}

// nodeVolumes is newVolumes for a test that may leave them attached to a node.
func nodeVolumes(t testing.TB, env *cloudtest.Env, count int) []string {
	t.Helper()
	ids := newVolumes(t, env, count)
	t.Cleanup(func() {
		for _, id := range ids {
			for _, left := range attachmentsOf(t, env, id) {
				cinder(env).With("X-Service-Token", cloudtest.SignIn(t, cloudtest.ServiceCloud()).Token).Must(t, http.MethodDelete, "/attachments/"+left.ID, nil, nil)
			}
		}
	})
	return ids
}

type connection struct {
	VolumeID string `json:"volume_id"`
	Info     object `json:"connection_info"`
}

type hookCall struct {
	Connections, Removed []connection
	Added                []string
}

// node is a webhook that keeps the connections it is told to have.
type node struct {
	url string

	mu        sync.Mutex
	calls     []hookCall
	connected []string
	refuses   string
	// during runs in each call, after the node has changed.
	during func(context.Context)
}

func newNode(t testing.TB) *node {
	n := &node{}
	server := httptest.NewServer(n)
	t.Cleanup(server.Close)
	n.url = server.URL
	return n
}

func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call hookCall
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	results := object{}
	n.mu.Lock()
	n.calls, n.connected = append(n.calls, call), nil
	for _, c := range call.Removed {
		results[c.VolumeID] = object{"ok": true}
	}
	for _, c := range call.Connections {
		ok := c.VolumeID != n.refuses && c.Info["driver_volume_type"] != nil
		if results[c.VolumeID] = (object{"ok": ok, "device": "/dev/disk/" + c.VolumeID, "error": "no path to the target"}); ok {
			n.connected = append(n.connected, c.VolumeID)
		}
	}
	during := n.during
	n.mu.Unlock()
	if during != nil {
		during(r.Context())
	}
	_ = json.NewEncoder(w).Encode(object{"volumes": results}) // Berth may have been killed.
}

// hold keeps the next call from answering. reached waits for that call.
func (n *node) hold(t testing.TB) (reached, release func()) {
	gate := make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	n.mu.Lock()
	defer n.mu.Unlock()
	before := len(n.calls)
	n.during = func(ctx context.Context) {
		if calls, _ := n.state(); len(calls) == before+1 {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
	}
	return func() {
		berthtest.Eventually(t, "the hook is called", func() error {
			if calls, _ := n.state(); len(calls) == before {
				return fmt.Errorf("it has had %d calls", before)
			}
			return nil
		})
	}, release
}

func (n *node) state() (calls []hookCall, connected []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.calls), slices.Clone(n.connected)
}

func nodeRequest(action, volume string) object {
	return object{"node": nodeName, "action": action, "volume_id": volume}
}

func submit(t testing.TB, v1 berthtest.Client, action string, volumes ...string) (ids []string) {
	t.Helper()
	for _, volume := range volumes {
		var operation attach.Operation
		v1.Call(t, http.MethodPost, operations, nodeRequest(action, volume)).Expect(t, http.StatusAccepted).Decode(t, &operation)
		ids = append(ids, operation.ID)
	}
	return ids
}

// await sits out a restart or a change of replica.
func await(t testing.TB, v1 berthtest.Client, ids ...string) []attach.Operation {
	t.Helper()
	finished := make([]attach.Operation, len(ids))
	for i, id := range ids {
		berthtest.Eventually(t, "the operation has finished", func() error {
			if err := v1.Try(http.MethodGet, operations+"/"+id+"?wait=5s", nil, &finished[i]); err != nil || finished[i].Finished() {
				return err
			}
			return fmt.Errorf("it is %+v", finished[i])
		})
	}
	return finished
}

func requireSuccess(t testing.TB, finished ...attach.Operation) {
	t.Helper()
	for _, operation := range finished {
		require.Equal(t, attach.Succeeded, operation.State, "%+v", operation.Error)
	}
}
