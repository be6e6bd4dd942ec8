//go:build openstack

package openstack_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/openstack/cloudtest"
)

// serverCreate runs `openstack server create` with further flags, and returns the new server's id.
type serverCreate func(name string, flags ...string) (string, error)

// memberCLI returns the unmodified command, as an ordinary member who finds Berth in the catalog.
// Unless the flags say otherwise, it boots the small flavor from the image.
func memberCLI(t *testing.T, env *cloudtest.Env, berth *cloudtest.Berth) serverCreate {
	t.Helper()
	openstack := env.Member.CLI(t, berth.Region(t))
	return func(name string, flags ...string) (string, error) {
		args := []string{"server", "create", "-f", "value", "-c", "id", "--flavor", env.Flavor, "--nic", "net-id=" + env.Network}
		if !slices.Contains(flags, "--volume") {
			args = append(args, "--image", env.Image)
		}
		return openstack(slices.Concat(args, flags, []string{env.Name(name)})...)
	}
}

func beside(volumeID string) string { return "--hint=same_host_volume_id=" + volumeID }

func TestTheCLIsOptions(t *testing.T) {
	env := cloudtest.New(t)
	create, host := memberCLI(t, env, env.StartBerth(t, nil)), env.Hosts[1]
	root := env.NewVolume(t, env.Member, host, object{"imageRef": env.Image})

	for name, boot := range map[string]struct {
		flags   []string
		servers int
	}{
		"oldest":  {[]string{"--os-compute-api-version", "2.1"}, 1},
		"newest":  {[]string{"--os-compute-api-version", "2.latest", "--wait"}, 1},
		"several": {[]string{"--min", "2", "--max", "3"}, 3},
		"volume":  {[]string{"--volume", root}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := create(name, append(boot.flags, beside(root))...)
			require.NoError(t, err)
			assert.Equal(t, map[string]int{host.Name: boot.servers}, hostsOf(t, env.AwaitServers(t, name)))
		})
	}
	t.Run("no valid host", func(t *testing.T) {
		_, err := create("refused", "--flavor", env.NewFlavor(t, "giant", 1<<30))
		require.Error(t, err)
		assert.Contains(t, strings.ToLower(err.Error()), "no valid host")
	})
	t.Run("a named host", func(t *testing.T) {
		_, err := create("refused", "--os-compute-api-version", "2.74", "--host", host.Name)
		require.ErrorContains(t, err, "403")
	})
	assert.Empty(t, env.Servers(t, "refused"))
}
