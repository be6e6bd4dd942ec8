//go:build openstack

package openstack_test

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestASnapshotGivesTheLiveCloudsDecisions(t *testing.T) {
	env := cloudtest.New(t)
	volume, group := env.NewVolume(t, env.Member, env.Hosts[1]), env.NewGroup(t, env.Member, "anti-affinity")
	server := env.AwaitActive(t, env.Boot("member").Hint("group", group).Create(t, env.Member.Nova))
	flavor := object{"vcpus": 1, "memory_mb": 64}
	live := env.StartBerth(t, nil).V1(env.Admin)
	file := berthtest.AssertSnapshotReplays(t, []string{"OS_CLIENT_CONFIG_FILE=" + cloudtest.CloudsYAML()}, "--os-cloud="+cloudtest.ServiceCloud(),
		live, map[string]object{
			"image":         {"flavor": flavor, "image": object{"id": env.Image}},
			"hinted volume": {"flavor": flavor, "scheduler_hints": object{"same_host_volume_id": volume}},
			"group":         {"flavor": flavor, "scheduler_hints": object{"group": group}},
			// A pool's figures may change at any moment, so this one weighs none.
			"new volume": {"flavor": flavor, "volumes": []object{{"size_gb": 1}}, "scheduler_hints": object{"same_host_volume_id": volume}},
		})

	var want, got planning.Headroom
	live.Must(t, http.MethodPost, "/headroom", planning.Loss{Hosts: []string{server.Host}}, &want)
	offline, err := exec.CommandContext(t.Context(), berthtest.Binary(t),
		"headroom", "--inventory", file, "--lose", server.Host, "-o", "json").Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(offline, &got))
	assert.True(t, slices.ContainsFunc(got.Cases[0].Placed, func(s planning.Evacuee) bool { return s.InstanceID == server.ID }),
		"the file has no size for %s: %s", server.ID, offline)
	assert.Equal(t, want.Cases[0].Counts, got.Cases[0].Counts)
	assert.Equal(t, want.Cases[0].DataLost, got.Cases[0].DataLost)
}
