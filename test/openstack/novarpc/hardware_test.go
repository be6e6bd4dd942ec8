//go:build openstack

package novarpc

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// fill boots one server more than fit, all at once. Each of the others must be built where it was first sent.
func (r *rig) fill(t *testing.T, name, flavor string, want map[string]int) {
	count := 1
	for _, fit := range want {
		count += fit
	}
	servers := r.burst(t, name, count, each(r.boot("").With("flavorRef", flavor)))
	assert.Equal(t, want, r.byHost(t, servers))
	for _, server := range servers {
		if server.Status == "ACTIVE" {
			assert.Equal(t, 1, r.builds(t, server.ID), "%s was rescheduled", server.Name)
		}
	}
}

// pinned takes all dedicated CPUs of a NUMA cell for each server, and a node has two cells.
func (r *rig) pinned(t *testing.T) {
	id := r.Name("pinned")
	r.Admin.Nova.Must(t, http.MethodPost, "/flavors", object{"flavor": object{"id": id, "name": id, "vcpus": 4, "ram": 512, "disk": 1}}, nil)
	t.Cleanup(func() { r.Admin.Nova.Must(t, http.MethodDelete, "/flavors/"+id, nil, nil) })
	r.Admin.Nova.Must(t, http.MethodPost, "/flavors/"+id+"/os-extra_specs",
		object{"extra_specs": object{"hw:cpu_policy": "dedicated", "hw:cpu_thread_policy": "require"}}, nil)
	r.fill(t, "pinned", id, r.onEachHost(2))
}

// hugePages takes 3 of a NUMA cell's 4 GiB of them. Placement knows nothing of that.
func (r *rig) hugePages(t *testing.T) {
	r.fill(t, "pages", r.NewFlavor(t, "pages", 3072, object{"hw:mem_page_size": "2048"}), map[string]int{"node2": 2, "node3": 2})
}

func (r *rig) devices(t *testing.T) {
	r.fill(t, "pci", r.NewFlavor(t, "pci", 512, object{"pci_passthrough:alias": "accelerator:2"}), r.onEachHost(1))
}

// vGPUs has room for two servers in the whole cloud, one on each of node2's nested providers.
func (r *rig) vGPUs(t *testing.T) {
	flavor := r.NewFlavor(t, "vgpu", 512, object{"resources:VGPU": "3"})
	boot := func(name string) cloudtest.Boot { return r.boot(name).With("flavorRef", flavor) }

	r.create(t, boot("partial-").With("min_count", 3))
	partial := r.built(t, "partial-")
	require.Len(t, partial, 3)
	assert.Empty(t, r.byHost(t, partial), "a multi-create that only partly fits gets nothing")

	r.create(t, boot("vgpu-").With("min_count", 2))
	both := r.built(t, "vgpu-")
	require.Equal(t, map[string]int{"node2": 2}, r.byHost(t, both))
	freed := r.held(t, both[0].ID, "VGPU")
	assert.ElementsMatch(t, []map[string]int{{"node2_gpu0": 3}, {"node2_gpu1": 3}}, []map[string]int{freed, r.held(t, both[1].ID, "VGPU")})

	r.Member.Nova.Must(t, http.MethodDelete, "/servers/"+both[0].ID, nil, nil)
	r.awaitNoAllocation(t, both[0].ID)
	assert.Equal(t, freed, r.held(t, r.active(t, boot("next")).ID, "VGPU"), "room that was just freed is used")
}

func (r *rig) awaitNoAllocation(t *testing.T, id string) {
	t.Helper()
	berthtest.Eventually(t, "Placement holds nothing for "+id, func() error {
		if len(r.Allocations(t, id)) > 0 {
			return errors.New("it still does")
		}
		return nil
	})
}
