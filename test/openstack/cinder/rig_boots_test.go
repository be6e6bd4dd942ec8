//go:build openstack

package cinder

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func nova(client berthtest.Client) berthtest.Client { return cloudtest.Microversion(client, "2.74") }

// These three are block device mappings.
func (r *rig) root(sizeGB int) object {
	return object{"source_type": "image", "uuid": r.Image, "boot_index": 0, "volume_size": sizeGB}
}

func blank(sizeGB int) object { return object{"source_type": "blank", "volume_size": sizeGB} }

func fromSnapshot(id string) object { return object{"source_type": "snapshot", "uuid": id} }

func ofType(name string, mapping object) object {
	mapping["volume_type"] = name
	return mapping
}

// boot asks for a server without a port, which is much quicker. Its volumes go with it.
func (r *rig) boot(name string, mappings ...object) cloudtest.Boot {
	boot := r.Boot(name).With("networks", "none")
	if len(mappings) == 0 {
		return boot
	}
	for _, mapping := range mappings {
		maps.Copy(mapping, object{"destination_type": "volume", "delete_on_termination": true})
	}
	if mappings[0]["boot_index"] == 0 {
		boot = boot.With("imageRef", "")
	} else {
		mappings = append(mappings, object{"source_type": "image", "uuid": r.Image, "destination_type": "local", "boot_index": 0})
	}
	return boot.With("block_device_mapping_v2", mappings)
}

// bootOn is boot, for a host that the member chooses by a volume there.
func (r *rig) bootOn(host cloudtest.Host, name string, mappings ...object) cloudtest.Boot {
	return r.boot(name, mappings...).Beside(r.anchors[host])
}

func strict(boot cloudtest.Boot) cloudtest.Boot { return boot.Hint("data_locality", "strict-local") }

// start sends a boot to Nova's own endpoint, as the member.
func (r *rig) start(t *testing.T, boot cloudtest.Boot) string {
	t.Helper()
	return boot.Create(t, nova(r.Member.Nova))
}

// assertLocal checks that a server becomes active with this many volumes, and that Berth put each on its host.
func (r *rig) assertLocal(t *testing.T, id string, volumes int) cloudtest.Server {
	t.Helper()
	server := r.AwaitActive(t, id)
	assert.Len(t, server.Volumes, volumes)
	for _, volume := range server.Volumes {
		assert.Equal(t, r.host(t, server.Host).Pool, r.atRest(t, volume.ID).Pool, "a volume of %s", server.Name)
		decision := r.lastDecision(t, volume.ID)
		require.Len(t, decision.Placements, 1)
		assert.Equal(t, new(true), decision.Placements[0].Local, "Berth did not know the server of volume %s", volume.ID)
		assert.Empty(t, decision.Warnings)
	}
	return server
}

// A gate stops builds after their claim, and before Nova asks for their volumes. It is open once the test ends.
type gate string

func (r *rig) newGate(t *testing.T) gate {
	directory := t.TempDir()
	for _, host := range r.Hosts {
		require.NoError(t, os.WriteFile(filepath.Join(directory, host.Name), nil, 0o600))
	}
	return gate(directory)
}

func (g gate) before(boot cloudtest.Boot) cloudtest.Boot {
	return boot.With("metadata", object{"lab_gate": g})
}

func (g gate) open(t *testing.T, host cloudtest.Host) {
	require.NoError(t, os.Remove(filepath.Join(string(g), host.Name)))
}

// pausedBoot returns once a boot holds room for its one blank volume. finish lets it go on, and checks that it gets that room.
func (r *rig) pausedBoot(t *testing.T, host cloudtest.Host, sizeGB int) (id string, finish func()) {
	t.Helper()
	gate := r.newGate(t)
	id = r.start(t, gate.before(strict(r.bootOn(host, "paused", blank(sizeGB)))))
	r.awaitHold(t, id, host, sizeGB)
	return id, func() {
		gate.open(t, host)
		assert.Equal(t, host.Name, r.assertLocal(t, id, 1).Host)
	}
}

// deleteServer returns once the server's volumes are gone too.
func (r *rig) deleteServer(t *testing.T, id string) {
	t.Helper()
	var server cloudtest.Server
	r.Member.Nova.Call(t, http.MethodGet, "/servers/"+id, nil).Expect(t, http.StatusOK).DecodeKey(t, "server", &server)
	r.Member.Nova.Must(t, http.MethodDelete, "/servers/"+id, nil, nil)
	awaitGone(t, r.Member.Nova, "/servers/"+id)
	for _, volume := range server.Volumes {
		awaitGone(t, r.Member.Cinder, "/volumes/"+volume.ID)
	}
}

func awaitGone(t *testing.T, api berthtest.Client, path string) {
	t.Helper()
	berthtest.Eventually(t, path+" is gone", func() error {
		if answer := api.Call(t, http.MethodGet, path, nil); answer.Status != http.StatusNotFound {
			return fmt.Errorf("%s", answer)
		}
		return nil
	})
}
