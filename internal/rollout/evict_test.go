package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
)

// fakeCluster has pods on the host a, and one best-effort volume there. It is for what takes hours on a real one.
type fakeCluster struct {
	rollout.Cloud
	mu   sync.Mutex
	pods []rollout.Server
	// comesBack has an evicted pod's successor put on the same node.
	comesBack bool
	replicas  []rollout.Replica
}

func (r *rig) likeKubernetes(c *fakeCluster) *fakeCluster {
	r.cloud = func(plain *driver.Inventory) rollout.Cloud { c.Cloud = plain; return c }
	r.equip = func(e *rollout.Engine) { e.StallTimeout = time.Minute }
	return c
}

func (c *fakeCluster) Servers(context.Context, string) ([]rollout.Server, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.pods), nil
}

func (c *fakeCluster) Volumes(context.Context, string) ([]rollout.Volume, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return []rollout.Volume{{Volume: hoststate.Volume{ID: "data", SizeGB: 1}, Longhorn: &rollout.Replicated{
		Locality: hoststate.BestEffort, Wanted: 1, AttachedOn: "b", Replicas: c.replicas,
	}}}, nil
}

func (c *fakeCluster) Evict(_ context.Context, pod rollout.Server) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.pods, func(s rollout.Server) bool { return s.ID == pod.ID })
	if c.pods[at].UID += "+"; !c.comesBack {
		c.pods = slices.Delete(c.pods, at, at+1)
	}
	return nil
}

func (*fakeCluster) CheckEviction(context.Context, rollout.Server) error {
	return rollout.Refusal("denied")
}

func (*fakeCluster) Misfit(context.Context, string, string) (rollout.Misfit, error) {
	return rollout.Misfit{}, nil
}

func (*fakeCluster) Storage() rollout.StorageSettings {
	return rollout.StorageSettings{Policy: rollout.AlwaysAllow}
}

func (*fakeCluster) Siblings(context.Context, string) ([]rollout.Pod, error) {
	return nil, errors.ErrUnsupported
}

func podsOfOneController(n int) (pods []rollout.Server) {
	for i := range n {
		id := "n/p-" + strconv.Itoa(i)
		pods = append(pods, rollout.Server{Ref: rollout.Ref{ID: id}, Host: "a", UID: id, Pod: rollout.PodFacts{Controller: "set"}})
	}
	return pods
}

func TestPodsThatKeepComingBackAreEvictedThreeTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hosts(1024, "a", "b"))
		r.likeKubernetes(&fakeCluster{pods: podsOfOneController(5), comesBack: true})
		r.boot()
		host := r.end(r.begin(maintain(1, "a")), rollout.Failed).Hosts[0]
		assert.Contains(t, host.Error, "n/p-0 cannot move: its controller has put a pod back on the node 3 times")
		assert.Len(t, host.Moves, 3*5)
	})
}

func TestAPlanTriesOnlySoManyEvictions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hosts(1024, "a", "b"))
		r.likeKubernetes(&fakeCluster{pods: podsOfOneController(203)})
		plan, err := r.boot().Plan(t.Context(), maintain(1, "a"))
		require.NoError(t, err)
		assert.Equal(t, []int{200, 3}, []int{len(plan.Problems), len(plan.Waves[0].Moves)})
		assert.Contains(t, fmt.Sprint(plan.Warnings), "only the first 200 evictions and copies were checked")
	})
}

// In the fixture, n/db-0 has been evicted and its volume is awaited. The volume has no pod now.
func TestAStoredDrainGoesOnWaitingForItsVolume(t *testing.T) {
	here, building := rollout.Replica{Host: "a", Healthy: true}, rollout.Replica{Host: "b"}
	for want, replicas := range map[string][]rollout.Replica{
		"which n/db-0 uses, and it will not be copied elsewhere: after 1m0s, " +
			"Longhorn has not begun to copy it, and n/db-0 has no node": {here},
		"gave up after 10m0s: waiting for Longhorn to copy volume data to b": {here, building},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, hosts(1024, "a", "b"))
			r.likeKubernetes(&fakeCluster{replicas: replicas})
			r.load(t, "format-1-evicting.json")
			r.boot()
			host := r.end("r1", rollout.Failed).Hosts[0]
			assert.Contains(t, host.Error, want)
			assert.Equal(t, []any{0, true}, []any{len(host.Hooks), r.enabled("a")})
		})
	}
}

// Longhorn salvages a volume from its failed replicas. The policy is always-allow, so only Berth protects them.
func TestAFailedReplicaIsTheOnlyCopyIfNoneIsHealthy(t *testing.T) {
	failed := rollout.Replica{Host: "a", Failed: true}
	for name, c := range map[string]struct {
		replicas []rollout.Replica
		want     rollout.State
	}{
		"alone":                    {[]rollout.Replica{failed}, rollout.Failed},
		"while it is being copied": {[]rollout.Replica{failed, {Host: "b"}}, rollout.Failed},
		"beside a healthy one":     {[]rollout.Replica{failed, {Host: "b", Healthy: true}}, rollout.Succeeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, hosts(1024, "a", "b"))
			r.likeKubernetes(&fakeCluster{replicas: c.replicas})
			r.boot()
			spec := maintain(1, "a")
			spec.Detached = rollout.Stop
			host := r.end(r.begin(spec), c.want).Hosts[0]
			assert.Equal(t, c.want == rollout.Failed, strings.Contains(host.Error, "all of its replicas have failed"), name)
		})
	}
}
