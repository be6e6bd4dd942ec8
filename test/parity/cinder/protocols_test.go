//go:build parity

package cinder

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
	"github.com/berth/berth/test/parity"
)

// Fibre Channel and NFS pools are local to no host, so no host's verdict shows how they match.
func TestEveryProtocolMatchesTheSameSpellingsAsInCinder(t *testing.T) {
	names := strings.Fields("iSCSI iscsi ISCSI iSER FC fc fibre_channel NFS nfs NVMe-oF NVMeOF nvmeof NVMe-TCP NVMe-FC ceph")
	var pools, types, volumes []object
	for _, name := range names {
		pools = append(pools, object{
			"name": "h@b#" + name, "storage_protocol": name, "free_capacity_gb": "infinite",
			"availability_zone": "nova", "extra_capabilities": object{},
		})
		types = append(types, object{"name": name, "extra_specs": object{"storage_protocol": name}})
		volumes = append(volumes, object{"size_gb": 1, "volume_type": name})
	}
	var answers []answer
	parity.Ask(t, []cloud{{object{"pools": pools, "volume_types": types}, volumes}}, &answers, "cinder_reference.py")

	for i, asked := range names {
		volume := hoststate.VolumeRequest{
			Type: &hoststate.VolumeType{ExtraSpecs: map[string]string{"storage_protocol": asked}},
		}
		for _, reported := range names {
			need := packing.NewNeed(&hoststate.Snapshot{}, &hoststate.Request{}, &volume, 0)
			suits := need.Suits(&hoststate.Pool{Capabilities: object{"storage_protocol": reported}})
			assert.Equal(t, slices.Contains(answers[0].Allowed[i], "h@b#"+reported), suits, "%s on %s", asked, reported)
		}
	}
}
