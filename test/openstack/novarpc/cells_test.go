//go:build openstack

package novarpc

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestCellsAndAlternates(t *testing.T) {
	r := newRig(t)
	database, err := url.Parse("mysql" + labAddress(t, "mysql+pymysql"))
	require.NoError(t, err)
	cell1 := newRelay(t, database.Host)
	database.Host, database.Path = cell1.address, "/nova"
	r.serve(t, r.NewScheduler(t, berthtest.Config{
		"nova_rpc.cell_databases": object{"cell1": database.String()},
		// Without NUMATopologyFilter, Berth can be made to choose a host that will refuse the server.
		"filter_scheduler.enabled_filters":                 []string{"ComputeFilter"},
		"filter_scheduler.soft_affinity_weight_multiplier": 100,
	}))
	far, c := r.EnableSecondCell(t), newCaller(t)

	t.Run("alternates are in the chosen host's cell", func(t *testing.T) {
		r.berth.AwaitHost(t, far)
		alone, among := r.newCall(), r.newCall()
		selections, failure := c.ask(t, alone)
		require.Len(t, selections, 1, failure)
		require.Equal(t, far.Name, selections[0].Host, "no host is emptier, and a tie goes to the first name")

		among.spec.Data["ignore_hosts"] = []string{far.Name}
		selections, failure = c.ask(t, among)
		require.Len(t, selections, 3, failure)
		hosts := map[string]int{}
		for _, s := range selections {
			hosts[s.Host]++
			assert.Equal(t, selections[0].Cell, s.Cell)
			assert.JSONEq(t, fmt.Sprintf(`{"mappings": {"": [%q]},
				"allocations": {%[1]q: {"resources": {"VCPU": 1, "MEMORY_MB": 512, "DISK_GB": 1}}}}`, s.Provider), s.Allocation)
		}
		assert.Equal(t, r.onEachHost(1), hosts)
		assert.Equal(t, map[string]int{selections[0].Host: 1}, r.held(t, among.id, "VCPU"))

		r.reschedule(t)
		r.awaitNoAllocation(t, alone.id)
		r.awaitNoAllocation(t, among.id)
	})
	t.Run("a disabled cell", func(t *testing.T) {
		set := func(disabled bool) {
			cloudtest.Control(t, "sql", fmt.Sprintf("UPDATE nova_api.cell_mappings SET disabled = %t WHERE name = 'cell1'", disabled))
		}
		t.Cleanup(func() { set(false); r.berth.AwaitHost(t, r.Hosts[0]) })
		set(true)
		// That no host has the vGPU makes Berth read the cloud again, as it does before any refusal.
		r.refused(t, r.boot("nowhere").With("flavorRef", r.NewFlavor(t, "too-many", 512, object{"resources:VGPU": "5"})))
		assert.Equal(t, map[string]int{far.Name: 3}, r.byHost(t, r.burst(t, "far", 3, each(r.boot("")))))
	})
	t.Run("a cell's database is lost", func(t *testing.T) {
		cell1.cut(true)
		assert.Equal(t, map[string]int{far.Name: 2}, r.byHost(t, r.burst(t, "lost", 2, each(r.boot("")))))
		r.refused(t, r.boot("unreachable").With("host", "node1"))
		cell1.cut(false)
		// A build that succeeds also ends the node's count of failures, which the reschedule began.
		assert.Equal(t, "node1", r.active(t, r.boot("found").With("host", "node1")).Host)
		audit(t)
	})
}

// reschedule draws a server to node1, which has no huge pages.
func (r *rig) reschedule(t *testing.T) {
	member := r.boot("member").Hint("group", r.NewGroup(t, r.Admin, "soft-affinity"))
	r.active(t, member.With("host", "node1"))
	pages := r.NewFlavor(t, "pages", 512, object{"hw:mem_page_size": "2048"})
	id := member.With("flavorRef", pages).Create(t, nova(r.Admin))
	assert.Contains(t, []string{"node2", "node3"}, r.settled(t, id, 512))
	assert.Equal(t, 2, r.builds(t, id))
}
