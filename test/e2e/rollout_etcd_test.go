//go:build etcd

package e2e

import (
	"net/http"
	"testing"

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
