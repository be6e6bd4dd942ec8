//go:build etcd

package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
	"github.com/berth/berth/test/rollouttest"
)

func TestEtcdAnotherReplicaResumesARollout(t *testing.T) {
	file, document := eightNewHosts(t)
	cluster, hook := etcdtest.Start(t, 1), rollouttest.NewHook(t, rollouttest.Gated)
	start := func() *berthtest.Server {
		server := cluster.Replica(t, "--inventory", file)
		server.Config = berthtest.Config{"rollout.hook": hook.Path, "store.etcd_lease_ttl": "5s"}
		server.Start(t)
		berthtest.Eventually(t, "a replica is in charge", func() error { return v1Of(server).Try(http.MethodGet, "/rollouts", nil, nil) })
		return server
	}
	owner, other := start(), start()
	resumeAfterKill(t, rollouttest.Start(t, v1Of(other), document), hook, func() { owner.Kill(t) })
	other.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"memory_mb": 1024}, "num_instances": 8}`, nil)
}

func replicaWithHook(t *testing.T, cluster *etcdtest.Cluster, hook rollouttest.Hook) *berthtest.Server {
	server := cluster.Replica(t, "--inventory", writeFile(t, "cloud.yaml", twoHosts))
	server.Config = berthtest.Config{"rollout.hook": hook.Path, "rollout.poll_interval": "100ms", "store.etcd_lease_ttl": "3s"}
	server.Start(t)
	berthtest.Eventually(t, "a replica is in charge", func() error { return v1Of(server).Try(http.MethodGet, "/rollouts", nil, nil) })
	return server
}

var oneAfterTheOther = []string{"start big", "end big", "start little", "end little"}

func TestEtcdAFrozenLeadersHookKeepsItsSlot(t *testing.T) {
	t.Parallel()
	cluster, hook := etcdtest.Start(t, 1), rollouttest.NewHook(t, rollouttest.Gated)
	frozen, other := replicaWithHook(t, cluster, hook), replicaWithHook(t, cluster, hook)
	r := rollouttest.Start(t, v1Of(other), maintainDocument("big", "little"))
	hook.Log(t, 1)
	frozen.Signal(t, syscall.SIGSTOP)
	defer frozen.Signal(t, syscall.SIGCONT)
	cluster.RevokeLeases(t)
	awaitLog(t, other, "rollout step")
	r.AwaitEvent(t, "big", "another Berth began the hook for big")
	assert.Len(t, hook.Log(t, 0), 1)
	frozen.Signal(t, syscall.SIGCONT)
	hook.Release(t, "big", "little")
	r.AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, oneAfterTheOther, hook.Log(t, 0))
}

func TestEtcdAHookOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	cluster, hook := etcdtest.Start(t, 1), rollouttest.NewHook(t, rollouttest.Gated)
	server := replicaWithHook(t, cluster, hook)
	r := rollouttest.Start(t, v1Of(server), maintainDocument("big", "little"))
	hook.Log(t, 1)
	cluster.Members[0].Kill(t)
	time.Sleep(12 * time.Second) // Four times the lease.
	hook.Release(t, "big", "little")
	assert.Equal(t, oneAfterTheOther[:2], hook.Log(t, 2))
	cluster.Members[0].Start(t)
	r.AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, oneAfterTheOther, hook.Log(t, 0))
}
