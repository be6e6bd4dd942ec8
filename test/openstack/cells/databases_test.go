//go:build openstack

package cells_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/test/berthtest"
)

func TestNovasDatabases(t *testing.T) {
	c := startCopy(t)
	t.Run("facts and heartbeat", func(t *testing.T) { factsEqualNovasOwn(t, c.in(t)) })
	t.Run("addresses and grants", func(t *testing.T) { addressesAndGrants(t, c.in(t)) })
	t.Run("instances", func(t *testing.T) { instancesThroughTheirLife(t, c.in(t)) })
	t.Run("changes", func(t *testing.T) { changesAreFollowed(t, c.in(t)) })
	t.Run("a lost cell", func(t *testing.T) { aLostCellIsDown(t, c.in(t)) })
	t.Run("discovery", func(t *testing.T) { discoveredNodesBecomeHosts(t, c.in(t)) })
}

func factsEqualNovasOwn(t *testing.T, c *copied) {
	c.exec(`UPDATE nova.compute_nodes SET stats = ?, metrics = ? WHERE host = 'node1'`,
		`{"io_workload": "3", "failed_builds": "2", "num_instances": 4, "cpu_arch": "x86_64"}`,
		`[{"name": "cpu.percent", "value": 0.29, "source": "x", "timestamp": "2026-01-01T00:00:00"},
		  {"name": "cpu.frequency", "value": 2400, "source": "x", "timestamp": "2026-01-01T00:00:00"}]`)
	c.exec(`UPDATE nova.services SET disabled = host = 'node2', forced_down = host = 'node3' WHERE topic = 'compute'`)
	defer c.exec(`UPDATE nova.services SET disabled = 0, forced_down = 0`)
	writer := open(t, c.writable())
	require.NoError(t, berthtest.Parallel(4, 4, func(int) error { return writer.ReportUp(t.Context(), "berth1") }))
	c.exec(`UPDATE nova.services SET last_seen_up = '2020-01-01' WHERE host = 'berth1'`)
	require.NoError(t, writer.ReportUp(t.Context(), "berth1"))

	type facts struct {
		hoststate.Host
		FreeCPUs, FreeDevices int
	}
	var nova struct {
		Hosts       []facts
		SchedulerUp bool
	}
	lab := filepath.Join(berthtest.Root(t), "test", "lab", "openstack")
	require.NoError(t, json.Unmarshal(output(t, lab, "python", "nova_reads.py", c.url("nova"), "berth1"), &nova))
	assert.True(t, nova.SchedulerUp)
	assert.Equal(t, "1", c.value(`SELECT COUNT(*) FROM nova.services WHERE host = 'berth1' AND version > 0`))

	cells := open(t, c.readOnly())
	v := watch(t, cells)
	assert.Empty(t, v.cloud.Unknown)
	require.GreaterOrEqual(t, len(nova.Hosts), 3)
	for _, want := range nova.Hosts {
		h := v.host(want.Name)
		got := facts{FreeDevices: h.Topology.FreeDevices(), Host: hoststate.Host{
			Name: h.Name, HypervisorHostname: h.HypervisorHostname, ProviderID: h.ProviderID, HostIP: h.HostIP,
			HypervisorType: h.HypervisorType, HypervisorVersion: h.HypervisorVersion, SupportedInstances: h.SupportedInstances,
			NumIOOps: h.NumIOOps, FailedBuilds: h.FailedBuilds, Stats: h.Stats, Metrics: h.Metrics, Enabled: h.Enabled, Up: h.Up,
		}}
		got.FreeCPUs = freeCPUs(h)
		assert.Equal(t, want, got)
		in, err := cells.InService(t.Context(), h.Cell, h.Name)
		require.NoError(t, err)
		assert.Equal(t, want.Enabled && want.Up, in, h.Name)
	}
	tree := v.host("node2").Providers
	require.GreaterOrEqual(t, len(tree), 3)
	assert.Equal(t, []string{"", tree[0].ID}, []string{tree[0].ParentID, tree[1].ParentID})
}

func freeCPUs(h *hoststate.Host) (free int) {
	for i := 0; h.Topology != nil && i < len(h.Topology.Cells); i++ {
		free += h.Topology.Cells[i].FreeCPUs()
	}
	return free
}

func addressesAndGrants(t *testing.T, c *copied) {
	check := func(api string) []novadb.Finding {
		options := c.readOnly()
		options.ReadOnlyAPI = api
		return open(t, options).Check(t.Context())
	}
	api, ca := readerURL(c.address, "nova_api"), "?ssl_ca="+c.dir+"/cert.pem"
	findings := check(readerURL("", "nova_api") + "?unix_socket=" + c.dir + "/socket")
	require.Len(t, findings, 3)
	for _, f := range findings {
		assert.NoError(t, f.Err, f.Database)
	}
	assert.Equal(t, 1, findings[2].Nodes)

	c.exec("ALTER USER berth REQUIRE SSL")
	assert.ErrorContains(t, check(api)[0].Err, "Access denied")
	assert.NoError(t, check(api + ca)[0].Err)
	byName := readerURL("localhost"+c.address[len("127.0.0.1"):], "nova_api") + ca
	assert.ErrorContains(t, check(byName)[0].Err, "certificate")
	assert.NoError(t, check(byName + "&ssl_check_hostname=false")[0].Err)
	assert.ErrorContains(t, check(api + "?ssl_verify_cert=true")[0].Err, "unknown authority")
	c.exec("ALTER USER berth REQUIRE NONE")

	c.exec("REVOKE SELECT ON nova_cell2.migrations FROM berth")
	defer c.exec("GRANT SELECT ON nova_cell2.migrations TO berth")
	assert.ErrorContains(t, check(api)[2].Err, "migrations")
	assert.ErrorContains(t, open(t, novadb.Options{API: api, Main: readerURL(c.address, "nova")}).ReportUp(t.Context(), "a"), "denied")
}

func instancesThroughTheirLife(t *testing.T, c *copied) {
	cells, id := open(t, c.readOnly()), uuid.NewString()
	cell1 := c.value(`SELECT uuid FROM nova_api.cell_mappings WHERE name = 'cell1'`)
	after := func(statement string, args ...any) novadb.Instance {
		t.Helper()
		c.exec(statement, args...)
		found, err := cells.Instances(t.Context(), []string{id, "' OR ''='"})
		require.NoError(t, err)
		require.LessOrEqual(t, len(found), 1)
		return found[id]
	}
	assert.Zero(t, after(`INSERT INTO nova_api.instance_mappings (instance_uuid, project_id) VALUES (?, 'p')`, id))
	want := novadb.Instance{Building: true, VolumeIDs: []string{"v1"}, NewVolumes: true}
	want.ToCreate = []novadb.NewVolume{{SizeGB: 2, ImageID: "i"}}
	assert.Equal(t, want, after(`INSERT INTO nova_api.build_requests (instance_uuid, project_id, block_device_mappings)
		VALUES (?, 'p', ?)`, id, `{"nova_object.data": {"objects": [{"nova_object.data": {"destination_type": "local"}},
		{"nova_object.data": {"destination_type": "volume", "volume_id": "v1"}},
		{"nova_object.data": {"destination_type": "volume", "volume_id": null, "volume_size": 2, "image_id": "i",
		"snapshot_id": null, "volume_type": null}}]}}`))

	// These are the conductor's steps.
	assert.Equal(t, want, after(`INSERT INTO nova.instances (uuid, deleted, task_state) VALUES (?, 0, 'scheduling');
		INSERT INTO nova.block_device_mapping (instance_uuid, deleted, destination_type, volume_id)
		VALUES (?, 0, 'volume', 'v1'), (?, 0, 'volume', NULL), (?, 9, 'volume', 'detached')`, id, id, id, id))
	mapTo := `UPDATE nova_api.instance_mappings SET cell_id = (SELECT id FROM nova_api.cell_mappings WHERE name = ?)`
	want.Exists, want.Busy, want.Cell = true, true, cell1
	assert.Equal(t, want, after(mapTo, "cell1"))
	want.Building, want.ToCreate = false, nil
	assert.Equal(t, want, after(`DELETE FROM nova_api.build_requests`))
	assert.Equal(t, want, after(`UPDATE nova.instances SET vm_state = 'building', task_state = NULL`),
		"it waits for its turn on the compute node")

	want.Host, want.Node, want.Busy, want.Migrating = "h", "n", false, true
	assert.Equal(t, want, after(`UPDATE nova.instances SET host = 'h', node = 'n', vm_state = 'resized';
		INSERT INTO nova.migrations (instance_uuid, deleted, status) VALUES (?, 0, 'finished')`, id))
	assert.False(t, after(`UPDATE nova.migrations SET status = 'confirmed'`).Migrating)
	assert.Zero(t, after(`UPDATE nova.instances SET deleted = id`))
	assert.Zero(t, after(mapTo, "cell0"))
}

func changesAreFollowed(t *testing.T, c *copied) {
	v, group := watch(t, open(t, c.readOnly())), uuid.NewString()
	c.exec(`UPDATE nova.compute_nodes SET stats = '{"io_workload": "7"}', updated_at = '2001-01-01' WHERE host = 'node1';
		UPDATE nova.compute_nodes SET deleted = id WHERE host = 'node3';
		UPDATE nova.services SET last_seen_up = '2001-01-01' WHERE host = 'node2';
		UPDATE nova_api.cell_mappings SET disabled = 1 WHERE name = 'cell2';
		INSERT INTO nova_api.instance_groups (id, uuid, project_id) VALUES (1, ?, 'p');
		INSERT INTO nova_api.instance_group_policy (group_id, policy, rules) VALUES (1, 'anti-affinity', '{"max_server_per_host": "2"}');
		INSERT INTO nova_api.instance_group_member (group_id, instance_uuid) VALUES (1, 'a'), (1, 'b')`, group)
	assert.EqualValues(t, 7, v.fresh().host("node1").NumIOOps)
	assert.Nil(t, v.editor.Host("node3"))
	assert.False(t, v.host("node2").Up)
	assert.Equal(t, []bool{false, true}, []bool{v.host("node1").CellDisabled, v.host("edge1").CellDisabled})
	want := hoststate.Group{ID: group, ProjectID: "p", Policy: hoststate.AntiAffinity, Members: []string{"a", "b"}, MaxServersPerHost: 2}
	assert.Equal(t, []hoststate.Group{want}, v.cloud.Groups)
	found, err := v.Group(t.Context(), group)
	require.NoError(t, err)
	assert.Equal(t, want, *found)
	_, err = v.Group(t.Context(), uuid.NewString())
	assert.ErrorIs(t, err, hoststate.ErrNotFound)

	// A second write in the same second.
	c.exec(`UPDATE nova.compute_nodes SET stats = '{"io_workload": "8"}' WHERE host = 'node1'`)
	assert.EqualValues(t, 8, v.fresh().host("node1").NumIOOps)
	c.exec(`UPDATE nova.services SET disabled = 1 WHERE host = 'node1'`)
	require.NoError(t, v.RefreshHosts(t.Context(), "node1"))
	assert.False(t, v.host("node1").Enabled)
}

func aLostCellIsDown(t *testing.T, c *copied) {
	var hold sync.RWMutex
	options := c.readOnly()
	options.Timeout = 2 * time.Second
	options.ReadOnlyCells["cell2"] = readerURL(c.proxy(&hold), "nova_cell2")
	cells, id := open(t, options), uuid.NewString()
	v := watch(t, cells)
	require.True(t, v.host("edge1").Up)
	c.exec(`INSERT INTO nova_api.instance_mappings (instance_uuid, project_id, cell_id)
		SELECT ?, 'p', id FROM nova_api.cell_mappings WHERE name = 'cell2'`, id)

	hold.Lock()
	var asked sync.WaitGroup
	asked.Go(func() {
		_, err := cells.Instances(t.Context(), []string{id})
		assert.ErrorContains(t, err, "cell2")
	})
	assert.False(t, v.fresh().host("edge1").Up)
	assert.True(t, v.host("node1").Up)
	asked.Wait()
	hold.Unlock()
	berthtest.Eventually(t, "the cell is back", func() error { return holds(v.fresh().host("edge1").Up) })
}

func discoveredNodesBecomeHosts(t *testing.T, c *copied) {
	rack := object{"aggregates": []string{uuid.NewString()}}
	disk := addProvider(t, rack, object{"traits": []string{"MISC_SHARES_VIA_AGGREGATE"}},
		object{"inventories": object{"DISK_GB": object{"total": 10, "max_unit": 50, "min_unit": 2, "step_size": 2}}})
	c.addNode("pair", "left", "VMware vCenter Server", rack)
	c.addNode("pair", "right", "VMware vCenter Server")
	c.addNode("conductor", "metal", "ironic")
	c.exec(`INSERT INTO nova_api.aggregates (id, uuid, name) VALUES (1, 'u', 'gold');
		INSERT INTO nova_api.aggregate_hosts (aggregate_id, host) VALUES (1, 'pair'), (1, 'node1');
		INSERT INTO nova_api.aggregate_metadata (aggregate_id, ` + "`key`" + `, value) VALUES (1, 'tier', 'a')`)
	v := watch(t, open(t, c.readOnly()))
	assert.Nil(t, v.editor.Host("metal"), "it is not mapped")

	added := make([][]string, 3)
	require.NoError(t, berthtest.Parallel(3, 3, func(i int) (err error) {
		added[i], err = open(t, c.writable()).DiscoverHosts(t.Context())
		return err
	}))
	assert.ElementsMatch(t, []string{"conductor", "pair"}, slices.Concat(added...))
	assert.Equal(t, "0", c.value(`SELECT COUNT(*) FROM nova.compute_nodes WHERE mapped = 0`))

	v.fresh()
	for name, service := range map[string]string{"left": "pair", "right": "pair", "metal": "conductor", "node1": ""} {
		assert.Equal(t, service, v.host(name).Service)
	}
	assert.Equal(t, []hoststate.Provider{{
		ID: disk, Shared: true, Traits: []string{"MISC_SHARES_VIA_AGGREGATE"}, Inventories: map[string]hoststate.Inventory{
			"DISK_GB": {Resource: hoststate.Resource{Total: 10, AllocationRatio: 1, MaxUnit: 50}, MinUnit: 2, StepSize: 2},
		},
	}}, v.host("left").Providers[1:])
	require.Len(t, v.cloud.Aggregates, 1)
	gold := v.cloud.Aggregates[0]
	assert.ElementsMatch(t, []string{"left", "right", "node1"}, gold.Hosts)
	assert.Equal(t, hoststate.Aggregate{ID: "u", Name: "gold", Hosts: gold.Hosts, Metadata: map[string]string{"tier": "a"}}, gold)
}
