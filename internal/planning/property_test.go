package planning_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/scheduler"
)

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// drawCloud has hosts h0 and on, in two zones and two racks. Each holds a volume that is named after it.
func drawCloud(t *rapid.T) *inventory.Inventory {
	var hosts, pools, volumes, aggregates []string
	n := rapid.IntRange(2, 5).Draw(t, "hosts")
	for i := range n {
		hosts = append(hosts, fmt.Sprintf(`{name: h%d, enabled: %t, traits: [%s], resources: {CUSTOM_FPGA: {total: %d}},
      vcpus: {total: %d, used: %d, allocation_ratio: %g}, disk_gb: {total: %d, max_unit: 30},
      memory_mb: {total: %d, reserved: %d, allocation_ratio: %g}, numa_cells: [
      {memory_mb: %d, shared_cpus: 0-1, dedicated_cpus: 2-4}, {memory_mb: 4096, shared_cpus: 5-6, dedicated_cpus: 7-11}],
      pci_pools: [{count: %d, numa_node: 0, tags: {vendor_id: "10de", product_id: "20b5", dev_type: type-PCI}}]}`,
			i, oneOf(t, "enabled", true, true, true, true, false), oneOf(t, "traits", "", "CUSTOM_FAST"), oneOf(t, "fpga", 1, 3),
			oneOf(t, "vcpus", 8, 4, 12), oneOf(t, "used", 0, 1, 3), oneOf(t, "cpu ratio", 1, 1.5, 4), oneOf(t, "disk", 200, 45),
			oneOf(t, "memory", 10240, 8192, 6000), oneOf(t, "reserved", 0, 512), oneOf(t, "ram ratio", 1, 1.3),
			oneOf(t, "cell", 4096, 2500), oneOf(t, "devices", 1, 2)))
		for k := range rapid.IntRange(0, 3).Draw(t, "pools") {
			total := oneOf(t, "pool", "25", "60", "100", "infinite")
			pools = append(pools, fmt.Sprintf(`{name: "h%d@lvm#%d", total_capacity_gb: %s, free_capacity_gb: %[3]s,
      reserved_percentage: %d, thin_provisioning_support: %t, max_over_subscription_ratio: 1.5}`,
				i, k, total, oneOf(t, "reserve", 0, 10), rapid.Bool().Draw(t, "thin")))
		}
		replica := oneOf(t, "replica", "", "ceph@rbd", fmt.Sprintf("h%d@old", (i+1)%n))
		volumes = append(volumes, fmt.Sprintf(`{id: h%d, host: h%[1]d@old, size_gb: 5, replicas: [%s]}`, i, replica))
		aggregates = append(aggregates, fmt.Sprintf(`{name: h%d, hosts: [h%[1]d], metadata: {availability_zone: %s, rack: r%d}}`,
			i, oneOf(t, "zone", "a", "a", "b"), i%2))
	}
	list := func(key string, entries []string) string {
		return key + ": [\n  " + strings.Join(entries, ",\n  ") + "]\n"
	}
	return must(inventory.Parse("cloud.yaml", []byte(list("hosts", hosts)+list("pools", pools)+list("volumes", volumes)+
		list("aggregates", aggregates)+`server_groups: [{id: together, policy: affinity}, {id: apart, policy: anti-affinity},
  {id: pairs, policy: anti-affinity, rules: {max_server_per_host: 2}}, {id: soft, policy: soft-anti-affinity}]`)))
}

func drawRequest(t *rapid.T, specs ...map[string]string) *scheduler.Request {
	req := sized(oneOf[int64](t, "vcpus", 1, 2, 3), oneOf[int64](t, "memory", 2048, 1024, 3072, 4096, 5120))
	req.Flavor.RootGB, req.AvailabilityZone = oneOf[int64](t, "root", 0, 10, 20), oneOf(t, "zone", "", "", "", "a")
	req.Flavor.ExtraSpecs = oneOf(t, "specs", append(specs, nil, nil, nil, nil,
		map[string]string{"trait:CUSTOM_FAST": "required"}, map[string]string{"resources:CUSTOM_FPGA": "1"})...)
	req.Hints = hoststate.Hints{}
	if group := oneOf(t, "group", "", "", "", "", "together", "apart", "pairs", "soft"); group != "" {
		req.Hints[hoststate.HintGroup] = []string{group}
	}
	if rapid.IntRange(0, 5).Draw(t, "has volume") == 5 {
		req.Volumes = []hoststate.VolumeRequest{{ID: oneOf(t, "volume", "h0", "h1"), Locality: drawLocality(t)}}
	}
	return req
}

func drawLocality(t *rapid.T) hoststate.Locality {
	return oneOf(t, "locality", hoststate.StrictLocal, hoststate.StrictLocal, hoststate.BestEffort)
}

// place returns the host of a new claim, or "" if the request is refused.
func place(t *rapid.T, s *scheduler.Scheduler, req scheduler.Request, id string, hosts ...string) string {
	req.InstanceIDs, req.Hosts = []string{id}, hosts
	decision, err := s.Schedule(t.Context(), &req)
	if scheduler.CodeOf(err) == scheduler.NoValidHost {
		return ""
	}
	require.NoError(t, err)
	return decision.Placements[0].Host
}

func TestCapacityIsWhatCanBePlaced(t *testing.T) {
	for _, filter := range []string{"AllHostsFilter", "NumInstancesFilter", "JsonFilter", filters.Headroom} {
		t.Run(filter, rapid.MakeCheck(func(t *rapid.T) {
			file := drawCloud(t)
			p := open(t, file, withFilters(filter, filters.NUMATopology, filters.PCIPassthrough), withGPUs, func(cfg *config.Config) {
				cfg.FilterScheduler.MaxInstancesPerHost = 3
			})
			for i := range rapid.IntRange(0, 3).Draw(t, "earlier") {
				place(t, p.Scheduler, *drawRequest(t), fmt.Sprint("earlier-", i))
			}
			req := drawRequest(t, map[string]string{"hw:cpu_policy": "dedicated"}, map[string]string{"hw:numa_nodes": "1"},
				map[string]string{"pci_passthrough:alias": "gpu:1"}, map[string]string{"pci_passthrough:alias": "gpu:1,gpu:1"},
				map[string]string{"pci_passthrough:alias": "gpu:1", "hw:numa_nodes": "1"},
				map[string]string{"capabilities:free_ram_mb": ">= 3000", "hw:numa_nodes": "1"})
			for range oneOf(t, "new volumes", 0, 0, 1, 1, 2, 3) {
				req.Volumes = append(req.Volumes,
					hoststate.VolumeRequest{SizeGB: oneOf[float64](t, "size", 20, 7, 45), Locality: drawLocality(t)})
			}
			if filter == "JsonFilter" { // A host that this refuses would pass again if it were fuller.
				req.Hints["query"] = []string{`["not", ["=", "$num_instances", 2]]`}
			}
			capacity := must(p.Capacity(t.Context(), req))
			if !capacity.Exact && filter == filters.Headroom && req.Hints[hoststate.HintGroup] != nil && req.Volumes != nil {
				t.Skip(capacity.Warnings)
			}
			require.True(t, capacity.Exact, "%+v", capacity)

			zoneOf, zones := map[string]string{}, map[string]int{}
			for _, a := range file.Cloud.Aggregates {
				zoneOf[a.Name], zones[a.Metadata["availability_zone"]] = a.Metadata["availability_zone"], 0
			}
			placed := 0
			for ; ; placed++ {
				host := place(t, p.Scheduler, *req, fmt.Sprint("new-", placed))
				if host == "" {
					break
				}
				zones[zoneOf[host]]++
			}
			require.Equal(t, placed, capacity.Fits)
			require.Equal(t, zones, capacity.Zones)
			full := must(p.Capacity(t.Context(), req))
			require.Zero(t, full.Fits)
			if filter != filters.Headroom && req.Hints[hoststate.HintGroup] == nil {
				require.Equal(t, refusing(full), refusing(capacity), "the filters that were to run out have")
			}
		}))
	}
}

func refusing(c *planning.Capacity) map[string]int {
	hosts := map[string]int{}
	for _, limit := range c.Limits {
		hosts[limit.Filter] += limit.Hosts
	}
	return hosts
}

type claimed struct {
	id, host string
	req      *scheduler.Request
}

// afterLoss is a scheduler of its own, on which some hosts are down and only the others' servers have been booted.
func afterLoss(t *rapid.T, file *inventory.Inventory, servers []claimed, lost []string) (_ *scheduler.Scheduler, homeless []claimed) {
	o := options(file)
	o.Ephemeral = true
	s, cloud := scheduler.New(o), file.Cloud
	cloud.Hosts = slices.Clone(cloud.Hosts)
	for i := range cloud.Hosts {
		cloud.Hosts[i].Up = !slices.Contains(lost, cloud.Hosts[i].Name)
	}
	s.Replace(&cloud)
	for _, server := range servers {
		if slices.Contains(lost, server.host) {
			homeless = append(homeless, server)
		} else {
			require.NotEmpty(t, place(t, s, *server.req, server.id, server.host))
		}
	}
	return s, homeless
}

// mostPlaced tries every host for every server, and none.
func mostPlaced(t *rapid.T, s *scheduler.Scheduler, servers []claimed, hosts []hoststate.Host) (most int) {
	if len(servers) == 0 {
		return 0
	}
	for i := range hosts {
		if place(t, s, *servers[0].req, servers[0].id, hosts[i].Name) != "" {
			most = max(most, 1+mostPlaced(t, s, servers[1:], hosts))
			require.NoError(t, s.Release(t.Context(), servers[0].id))
		}
		if most == len(servers) {
			return most
		}
	}
	return max(most, mostPlaced(t, s, servers[1:], hosts))
}

func TestHeadroomStrandsAsFewAsBruteForce(t *testing.T) {
	outcomes := map[string]int{}
	check := func(t *rapid.T) {
		file := drawCloud(t)
		p := open(t, file)
		var servers []claimed
		req := drawRequest(t)
		for i := range rapid.IntRange(4, 10).Draw(t, "servers") {
			if oneOf(t, "another kind", true, true, false) {
				req = drawRequest(t)
			}
			id := fmt.Sprint("s", i)
			if host := place(t, p.Scheduler, *req, id); host != "" {
				servers = append(servers, claimed{id, host, req})
			}
		}
		loss := oneOf(t, "loss", planning.Loss{Any: "host"}, planning.Loss{Any: "rack"}, planning.Loss{Any: "zone"},
			planning.Loss{Hosts: []string{"h1", "h0"}})
		answer := must(p.Headroom(t.Context(), loss))
		require.True(t, answer.Exact, "%+v", answer)
		survives := true
		for i, c := range answer.Cases {
			s, homeless := afterLoss(t, file, servers, c.Lost)
			require.Len(t, c.Stranded, len(homeless)-mostPlaced(t, s, homeless, file.Cloud.Hosts), "%+v", c)
			require.Len(t, c.Placed, len(homeless)-len(c.Stranded))
			for _, moved := range c.Placed {
				server := homeless[slices.IndexFunc(homeless, func(s claimed) bool { return s.id == moved.InstanceID })]
				require.NotEmpty(t, place(t, s, *server.req, server.id, moved.To), "%+v", moved)
			}
			for _, stranded := range c.Stranded {
				require.Contains(t, stranded.Reason, "no valid host")
			}
			var gone []string
			for _, v := range file.Volumes {
				if !slices.ContainsFunc(append([]string{v.Host}, v.Replicas...), func(pool string) bool {
					return !slices.Contains(c.Lost, strings.TrimSuffix(pool, "@old"))
				}) {
					gone = append(gone, v.ID)
				}
			}
			require.Equal(t, gone, c.DataLost)
			require.LessOrEqual(t, len(c.Stranded), len(answer.Cases[max(i-1, 0)].Stranded), "the worst is first")
			survives = survives && len(c.Stranded)+len(gone) == 0
			outcomes[fmt.Sprint("strands ", len(c.Stranded) > 0, ", searched ", c.NeedsNamedHosts)]++
		}
		require.Equal(t, survives, answer.Survives)
	}
	rapid.Check(t, check)
	t.Log(outcomes)
	require.Subset(t, slices.Collect(maps.Keys(outcomes)), []string{"strands true, searched false", "strands false, searched false"})
}

func TestWithHeadroomFilterNoFailureStrandsAServer(t *testing.T) {
	evacuated := 0
	defer func() { require.Positive(t, evacuated, "a filter that refuses all would pass too") }()
	rapid.Check(t, func(t *rapid.T) {
		kind := oneOf(t, "kind", "host", "rack", "zone")
		p := open(t, drawCloud(t), withFilters(filters.Headroom), func(cfg *config.Config) { cfg.Planning.FailureDomain = kind })
		for i := range 25 {
			req := sized(oneOf[int64](t, "vcpus", 1, 2, 4), oneOf[int64](t, "memory", 512, 1024, 3072, 4096))
			req.Flavor.RootGB = oneOf[int64](t, "root", 0, 1, 20)
			place(t, p.Scheduler, *req, fmt.Sprint("s", i))
		}
		for _, c := range must(p.Headroom(t.Context(), planning.Loss{Any: kind})).Cases {
			require.Empty(t, c.Stranded)
			evacuated += len(c.Placed)
		}
	})
}
