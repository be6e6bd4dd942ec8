//go:build openstack

package openstack_test

import (
	"testing"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestASnapshotGivesTheLiveCloudsDecisions(t *testing.T) {
	env := cloudtest.New(t)
	volume, group := env.NewVolume(t, env.Member, env.Hosts[1]), env.NewGroup(t, env.Member, "anti-affinity")
	env.AwaitActive(t, env.Boot("member").Hint("group", group).Create(t, env.Member.Nova))
	flavor := object{"vcpus": 1, "memory_mb": 64}
	berthtest.AssertSnapshotReplays(t, []string{"OS_CLIENT_CONFIG_FILE=" + cloudtest.CloudsYAML()}, "--os-cloud="+cloudtest.ServiceCloud(),
		env.StartBerth(t, nil).V1(env.Admin), map[string]object{
			"image":         {"flavor": flavor, "image": object{"id": env.Image}},
			"hinted volume": {"flavor": flavor, "scheduler_hints": object{"same_host_volume_id": volume}},
			"group":         {"flavor": flavor, "scheduler_hints": object{"group": group}},
			// A pool's figures may change at any moment, so this one weighs none.
			"new volume": {"flavor": flavor, "volumes": []object{{"size_gb": 1}}, "scheduler_hints": object{"same_host_volume_id": volume}},
		})
}
