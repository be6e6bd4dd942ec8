//go:build openstack

// Package storage tests new volumes at boot, the locality report and `berth doctor`.
package storage

import (
	"bytes"
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

// fromImage boots into a new root volume, which outlives the server. Microversion
// 2.67 lets it name a type, and go without a network, which is quicker.
func fromImage(env *cloudtest.Env, name string, sizeGB int, more ...object) cloudtest.Boot {
	root := object{"source_type": "image", "uuid": env.Image, "destination_type": "volume", "boot_index": 0, "volume_size": sizeGB}
	return env.Boot(name).With("imageRef", "").With("networks", "none").With("block_device_mapping_v2", append([]object{root}, more...))
}

func strict(boot cloudtest.Boot) cloudtest.Boot { return boot.Hint("data_locality", "strict-local") }

func nova(berth *cloudtest.Berth, env *cloudtest.Env) berthtest.Client {
	return cloudtest.Microversion(berth.Nova(env.Member), "2.67")
}

// assertLocal checks that the servers are active, with each volume on their own
// host, and that the test has no other volumes.
func assertLocal(t *testing.T, env *cloudtest.Env, servers []cloudtest.Server) {
	t.Helper()
	poolOf, want, got := map[string]string{}, map[string]string{}, map[string]string{}
	for _, host := range env.Hosts {
		poolOf[host.Name] = host.Pool
	}
	for _, server := range servers {
		assert.Equal(t, "ACTIVE", server.Status, "%+v", server)
		assert.NotEmpty(t, server.Volumes)
		for _, volume := range server.Volumes {
			want[volume.ID] = poolOf[server.Host]
		}
	}
	for _, volume := range env.Volumes(t) {
		got[volume.ID] = volume.Pool
	}
	assert.Equal(t, want, got)
}

func awaitVolumes(t *testing.T, env *cloudtest.Env, count int) {
	t.Helper()
	berthtest.Eventually(t, fmt.Sprint(count, " volumes are left"), func() error {
		if volumes := env.Volumes(t); len(volumes) != count {
			return fmt.Errorf("there are %+v", volumes)
		}
		return nil
	})
}

func deleteServer(t *testing.T, env *cloudtest.Env, id string) {
	t.Helper()
	env.Member.Nova.Must(t, http.MethodDelete, "/servers/"+id, nil, nil)
	berthtest.Eventually(t, "the server is gone", func() error {
		if answer := env.Member.Nova.Call(t, http.MethodGet, "/servers/"+id, nil); answer.Status != http.StatusNotFound {
			return fmt.Errorf("%s", answer)
		}
		return nil
	})
}

// run runs a berth command, and ends the test unless it exits with the status.
func run(t *testing.T, status int, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), berthtest.Binary(t), args...)
	cmd.Env, cmd.Stderr = berthtest.Environ("OS_CLIENT_CONFIG_FILE="+cloudtest.CloudsYAML()), &stderr
	out, err := cmd.Output()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%v: %v\n%s%s", args, err, out, &stderr)
	return out
}
