package boot

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
)

func translated(t *testing.T, version openstack.Microversion, server string) (*scheduler.Request, error) {
	t.Helper()
	return translate(t.Context(), fakeCatalog{}, callOf(t, version, body(server)).Request, "alpha")
}

func attaching(id string) string {
	return `"block_device_mapping_v2": [{"source_type": "volume", "destination_type": "volume", "uuid": "` + id + `"}]`
}

func TestMappingsBecomeVolumes(t *testing.T) {
	ask, err := translated(t, 74, `"block_device_mapping_v2": [
		{"source_type": "blank", "destination_type": "local", "volume_size": 1},
		{"source_type": "image", "destination_type": "volume", "uuid": "plain", "volume_size": "20",
			"boot_index": "0", "volume_type": "fast"},
		{"source_type": "snapshot", "destination_type": "volume", "uuid": "`+somePort+`", "volume_size": 5},
		{"no_device": true},
		{"source_type": "volume", "destination_type": "volume", "uuid": "`+ownVolume+`", "boot_index": null}]`)
	require.NoError(t, err)
	require.Len(t, ask.Volumes, 2)
	assert.Equal(t, hoststate.VolumeRequest{SizeGB: 20, TypeName: "fast"}, ask.Volumes[0])
	assert.Equal(t, ownVolume, ask.Volumes[1].ID)
	assert.Equal(t, "plain", ask.Image.ID)
	assert.True(t, ask.BootFromVolume)
}

func TestBootFromVolume(t *testing.T) {
	for server, want := range map[string]bool{
		`"imageRef": "plain"`:                          false,
		`"imageRef": "plain", ` + attaching(ownVolume): false,
		`"imageRef": "snapshot"`:                       true,
		`"imageRef": "plain", "block_device_mapping_v2": [
			{"source_type": "image", "destination_type": "local", "uuid": "plain", "boot_index": 0}]`: false,
	} {
		ask, err := translated(t, 1, server)
		require.NoError(t, err)
		assert.Equal(t, want, ask.BootFromVolume, server)
	}

	ask, err := translated(t, 1, `"block_device_mapping": [{"volume_id": "`+ownVolume+`", "device_name": "/dev/vda"}]`)
	require.NoError(t, err)
	assert.True(t, ask.BootFromVolume)
	assert.Equal(t, "aarch64", ask.Image.Properties["hw_architecture"])
}

func TestAnotherProjectsVolumeSeemsNotToExist(t *testing.T) {
	_, foreign := translated(t, 1, attaching(foreignVolume))
	_, absent := translated(t, 1, attaching(somePort))
	requireFault(t, foreign, http.StatusBadRequest, "could not be found")
	assert.Equal(t, strings.ReplaceAll(absent.Error(), somePort, foreignVolume), foreign.Error())
}

func TestUpgradingDoesNotAdmitAMultiattachVolume(t *testing.T) {
	_, err := translated(t, 59, `"networks": [], `+attaching(sharedVolume))
	requireFault(t, err, http.StatusBadRequest, "2.60")
	_, err = translated(t, 60, `"networks": [], `+attaching(sharedVolume))
	assert.NoError(t, err)
}
