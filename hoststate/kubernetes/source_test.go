package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func nodeName(i int) string { return fmt.Sprintf("node-%05d", i) }

func nodes(count int) generated {
	return generated{count, func(i int) k.Object { return k.Node(nodeName(i)) }}
}

func TestStateAgesDuringAnOutageAndIsListedAgainAfter(t *testing.T) {
	r, api := online(t, map[string]generated{"nodes": nodes(2*pageSize + 1)})
	assert.Equal(t, 2*pageSize+1, r.sink.Status().Hosts)

	api.change(func() { api.down, api.resources["nodes"] = true, nodes(3) })
	require.Eventually(t, func() bool { return !r.current() }, time.Minute, time.Millisecond)
	broken := time.Now()
	time.Sleep(10 * r.options.RefreshInterval)
	outage := time.Since(broken)
	assert.GreaterOrEqual(t, r.sink.Status().Age, outage)

	api.change(func() { api.down = false })
	mended := time.Now()
	require.Eventually(t, func() bool {
		since := time.Since(mended)
		status := r.sink.Status()
		return status.Hosts == 3 && status.Age < since
	}, 2*time.Minute, 10*time.Millisecond)
}

func TestPartOfAClusterIsNotReady(t *testing.T) {
	r := newRig(t, nil)
	for i := range hostsPerChange + 1 {
		r.cluster.nodes.set(nodeName(i), &node{})
	}
	r.sink.Replace(&hoststate.Cloud{Live: true})
	var states []string
	r.cluster.publish(func(change hoststate.Change) {
		r.sink.Update(change)
		states = append(states, fmt.Sprint(r.sink.Ready()))
	}, time.Now())
	assert.Equal(t, []string{"the host state is not loaded yet", "<nil>"}, states)
}

func TestOnlyPodsWithClaimsAreFollowed(t *testing.T) {
	running := func(uid string) k.Object {
		return k.Pod("p", "", "x").Set("metadata.uid", uid).Set("spec.nodeName", "a")
	}
	r := offline(t, k.Node("a"), running("first"), k.Pod("plain", "").Set("spec.nodeName", "a"))
	f := r.feedFor(running(""))
	// A list after a gap shows a pod of the same name, and no deletion.
	require.NoError(t, f.store.Replace([]any{f.read(encode(running("second")))}, ""))
	var change hoststate.Change
	keep := func(c hoststate.Change) { change = c }
	r.cluster.publish(keep, time.Time{})
	assert.Equal(t, []string{"first"}, change.Gone)
	require.Len(t, change.Hosts, 1)
	assert.Equal(t, []string{"second"}, change.Hosts[0].Host.Instances)

	require.NoError(t, f.store.Update(f.read(encode(running("second").Set("status.phase", "Running")))))
	r.cluster.publish(keep, time.Time{})
	assert.Empty(t, change.Hosts, "nothing that is kept has changed")
}

func TestAPodsClaims(t *testing.T) {
	o := k.Pod("p", "", "x", "x")
	o.Set("spec.volumes", append(o["spec"].(k.Map)["volumes"].([]any),
		k.Map{"name": "scratch", "ephemeral": k.Map{}}, k.Map{"name": "tmp", "emptyDir": k.Map{}}))
	var p Pod
	require.NoError(t, json.Unmarshal(encode(o), &p))
	p.templates = nil
	assert.Equal(t, Pod{Namespace: k.Namespace, Name: "p", Claims: []string{"p-scratch", "x"}}, p)
}

func TestAClaimThatIsNotKnownIsAnError(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	pod := &Pod{Namespace: k.Namespace, Claims: []string{"x"}}
	_, err := newRig(t, nil).Volumes(ended, pod)
	assert.ErrorIs(t, err, errNotLoaded)
	_, err = newRig(t, nil).Volumes(ended, &Pod{})
	assert.NoError(t, err, "a pod without claims needs no state")

	for _, known := range [][]k.Object{nil, {k.Claim("x", "c", 1).Set("spec.volumeName", "unseen")}} {
		_, err = offline(t, known...).Volumes(ended, pod)
		assert.ErrorIs(t, err, hoststate.ErrNotFound)
	}
}

func TestConnectNamesWhatIsMissing(t *testing.T) {
	_, err := Connect(filepath.Join(t.TempDir(), "absent"))
	assert.ErrorContains(t, err, "no such file")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err = Connect(InCluster)
	assert.ErrorContains(t, err, "KUBERNETES_SERVICE_HOST")
}

func TestWhatIsNotInstalledDoesNotMakeTheStateOld(t *testing.T) {
	r := newRig(t, nil)
	for _, f := range r.feeds {
		f.absent.Store(f.optional)
		watcher := &eventStream{feed: f}
		if f.current.Store(true); f.optional {
			watcher.body, _ = notInstalledYet(time.Hour)
			watcher.Close()
		}
	}
	assert.True(t, r.current())
}
