//go:build openstack

package novarpc

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestMoves(t *testing.T) {
	r := serving(t, nil)
	together(t, map[string]func(*testing.T){
		"cold migration, reverted, and resize": r.coldMoves,
		"live migration to a named host": func(t *testing.T) {
			id := r.active(t, r.boot("named").With("host", "node1")).ID
			r.Act(t, id, "os-migrateLive", object{"host": "node3", "block_migration": "auto"}, "ACTIVE")
			assert.Equal(t, "node3", r.settled(t, id, 512))
		},
		"unshelve": func(t *testing.T) {
			id := r.active(t, r.boot("shelved").Beside(r.NewVolume(t, r.Member, r.Hosts[2]))).ID
			r.Act(t, id, "shelve", nil, "SHELVED_OFFLOADED")
			r.awaitNoAllocation(t, id)
			r.Act(t, id, "unshelve", nil, "ACTIVE")
			assert.Equal(t, r.Hosts[2].Name, r.settled(t, id, 512), "its volume draws it back")
		},
		"rebuild": r.rebuild,
	})
	t.Run("evacuation", r.evacuation)
	t.Run("that Nova's defaults forbid", func(t *testing.T) {
		slow(t)
		policy := filepath.Join(t.TempDir(), "policy.yaml")
		require.NoError(t, os.WriteFile(policy, []byte(`"compute:servers:resize:cross_cell": "role:admin"`), 0o600))
		cloudtest.Reconfigure(t, "[DEFAULT]\nallow_resize_to_same_host = true\n[oslo_policy]\npolicy_file = "+policy, "nova-api")
		together(t, map[string]func(*testing.T){"resize on the same host": r.sameHost, "to another cell": r.crossCell})
	})
	audit(t)
}

// settled returns a server's host, once Placement holds this much memory for it there and none elsewhere.
func (r *rig) settled(t *testing.T, id string, memoryMB int) (host string) {
	t.Helper()
	berthtest.Eventually(t, "the allocation is on the server's host", func() error {
		host = r.AwaitActive(t, id).Host
		if held := r.held(t, id, "MEMORY_MB"); len(held) != 1 || held[host] != memoryMB {
			return fmt.Errorf("the server is on %s, and has %v", host, held)
		}
		return nil
	})
	return host
}

func (r *rig) liveMigration(t *testing.T) {
	server := r.active(t, r.boot("live"))
	r.Act(t, server.ID, "os-migrateLive", object{"host": nil, "block_migration": "auto"}, "ACTIVE")
	assert.NotEqual(t, server.Host, r.settled(t, server.ID, 512))
}

func (r *rig) coldMoves(t *testing.T) {
	server := r.active(t, r.boot("cold"))
	moved, _ := r.Act(t, server.ID, "migrate", nil, "VERIFY_RESIZE")
	assert.NotEqual(t, server.Host, moved.Host)
	assert.Equal(t, map[string]int{moved.Host: 512}, r.held(t, server.ID, "MEMORY_MB"))
	r.Act(t, server.ID, "revertResize", nil, "ACTIVE")
	assert.Equal(t, server.Host, r.settled(t, server.ID, 512))

	pages := r.NewFlavor(t, "pages", 1024, object{"hw:mem_page_size": "2048"})
	r.Act(t, server.ID, "resize", object{"flavorRef": pages}, "VERIFY_RESIZE")
	r.Act(t, server.ID, "confirmResize", nil, "ACTIVE")
	assert.NotContains(t, []string{server.Host, "node1"}, r.settled(t, server.ID, 1024))
}

// rebuild is of a server that fills its host's vGPUs, so that counting it twice would refuse it.
func (r *rig) rebuild(t *testing.T) {
	flavor := r.NewFlavor(t, "all-vgpus", 512, object{"resources1:VGPU": "4", "resources2:VGPU": "4", "group_policy": "isolate"})
	server, image := r.active(t, r.boot("rebuilt").With("flavorRef", flavor)), r.NewImage(t)
	_, request := r.Act(t, server.ID, "rebuild", object{"imageRef": image}, "ACTIVE")
	r.berth.AwaitLog(t, request)
	assert.Equal(t, server.Host, r.settled(t, server.ID, 512))

	foreign := r.NewImage(t)
	r.Member.Glance.With("Content-Type", "application/openstack-images-v2.1-json-patch").Must(t, http.MethodPatch,
		"/v2/images/"+foreign, []object{{"op": "add", "path": "/img_hv_type", "value": "vmware"}}, nil)
	r.Member.Nova.Must(t, http.MethodPost, "/servers/"+server.ID+"/action", object{"rebuild": object{"imageRef": foreign}}, nil)
	berthtest.Eventually(t, "the rebuild has failed", func() error {
		if server = r.AwaitServer(t, server.ID); server.Fault.Message == "" {
			return fmt.Errorf("%+v", server)
		}
		return nil
	})
	assert.Contains(t, server.Fault.Message, "ImagePropertiesFilter")
	r.Member.Nova.Must(t, http.MethodDelete, "/servers/"+server.ID, nil, nil)
	r.awaitNoAllocation(t, server.ID)
}

func (r *rig) evacuation(t *testing.T) {
	id := r.active(t, r.boot("evacuee").With("host", "node1")).ID
	t.Run("the source keeps its allocation while it is down", func(t *testing.T) {
		r.TakeDown(t, "node1")
		r.Act(t, id, "evacuate", object{}, "ACTIVE")
		to := r.AwaitEvacuated(t, id, "node1").Host
		assert.Equal(t, map[string]int{"node1": 512, to: 512}, r.held(t, id, "MEMORY_MB"))
	})
	assert.NotEqual(t, "node1", r.settled(t, id, 512))
}

func (r *rig) sameHost(t *testing.T) {
	onlyNode2 := object{"resources:VGPU": "1"}
	id := r.active(t, r.boot("staying").With("flavorRef", r.NewFlavor(t, "before", 512, onlyNode2))).ID
	r.Act(t, id, "resize", object{"flavorRef": r.NewFlavor(t, "after", 1024, onlyNode2)}, "VERIFY_RESIZE")
	r.Act(t, id, "confirmResize", nil, "ACTIVE")
	assert.Equal(t, "node2", r.settled(t, id, 1024))
}

// crossCell boots from a volume, since the lab's hypervisor could not upload a disk.
func (r *rig) crossCell(t *testing.T) {
	root := r.NewVolume(t, r.Member, r.Hosts[0], object{"imageRef": r.Image})
	id := r.active(t, r.boot("crossing").With("imageRef", "").With("block_device_mapping_v2", []object{
		{"source_type": "volume", "destination_type": "volume", "uuid": root, "boot_index": 0},
	})).ID
	far := r.EnableSecondCell(t)
	r.Act(t, id, "migrate", object{"host": far.Name}, "VERIFY_RESIZE")
	r.Act(t, id, "confirmResize", nil, "ACTIVE")
	assert.Equal(t, far.Name, r.settled(t, id, 512))
}
