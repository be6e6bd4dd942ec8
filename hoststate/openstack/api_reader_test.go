package openstack

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

func TestAHostJoinsNovaAndPlacement(t *testing.T) {
	cloud := newFakeCloud(1)
	maps.Copy(cloud.lists["/compute/v2.1/os-hypervisors/detail"][0], object{
		"host_ip": "192.0.2.1", "hypervisor_type": "QEMU", "hypervisor_version": 7002000, "cpu_info": object{"arch": "x86_64"},
	})
	cloud.providers[id(0)].traits = []string{"HW_CPU_X86_AVX2"}
	cloud.providers[id(0)].allocate(id(100), map[string]int64{"VCPU": 2, "MEMORY_MB": 1024})
	before := time.Now()
	read := run(t, cloud).refresh(t)

	require.Len(t, read.Hosts[0].Providers, 1)
	assert.Equal(t, []hoststate.Host{{
		Providers: read.Hosts[0].Providers,
		Name:      "h0", HypervisorHostname: "h0.example.org", ProviderID: id(0), Enabled: true, Up: true,
		VCPUs:    hoststate.Resource{Total: 8, Used: 2, AllocationRatio: 4, MaxUnit: 8},
		MemoryMB: hoststate.Resource{Total: 8192, Reserved: 512, Used: 1024, AllocationRatio: 1, MaxUnit: 8192},
		DiskGB:   hoststate.Resource{Total: 100, AllocationRatio: 1, MaxUnit: 100},
		Traits:   []string{"HW_CPU_X86_AVX2"}, Instances: []string{id(100)},
		Sizes:  hoststate.Sizes{{Size: hoststate.Used{VCPUs: 2, MemoryMB: 1024}, Count: 1}},
		HostIP: "192.0.2.1", HypervisorType: "QEMU", HypervisorVersion: 7002000, CPUInfo: object{"arch": "x86_64"},
	}}, read.Hosts)
	assert.True(t, read.Live)
	assert.WithinRange(t, read.ObservedAt, before, time.Now())
	assert.Contains(t, read.Unknown, hoststate.FactIOOps)
	assert.Equal(t, "east", read.Pools[0].Zone)
}

func TestWhichHostsAreUsable(t *testing.T) {
	cloud := newFakeCloud(9)
	services, nodes := cloud.lists["/compute/v2.1/os-services"], cloud.lists["/compute/v2.1/os-hypervisors/detail"]
	services[1]["status"] = "disabled"
	services[2]["state"] = "down"
	services[3]["forced_down"] = true
	services[4] = object{"host": "h4", "status": "UNKNOWN"} // Its cell is down.
	nodes[5]["hypervisor_type"] = "ironic"
	nodes[6]["service"] = object{"host": "h7"}
	delete(cloud.providers, id(8))

	var got []string
	for _, host := range run(t, cloud).refresh(t).Hosts {
		got = append(got, fmt.Sprint(host.Name, " ", host.Enabled, host.Up))
	}
	assert.Equal(t, []string{"h0 true true", "h1 false true", "h2 true false", "h3 true false", "h4 false false"}, got)
}

func TestAProviderDeletedDuringARefreshIsLeftOut(t *testing.T) {
	cloud := newFakeCloud(2)
	cloud.on("/placement/resource_providers/"+id(0), answer(http.StatusNotFound, "{}"))
	hosts := run(t, cloud).refresh(t).Hosts
	require.Len(t, hosts, 1)
	assert.Equal(t, "h1", hosts[0].Name)
}

func TestAQuietRefreshOfAThousandHostsMakesFewCalls(t *testing.T) {
	cloud := newFakeCloud(1000)
	full := []map[string]int64{{"VCPU": 32, "DISK_GB": 100}, {"MEMORY_MB": 7680, "DISK_GB": 100}, {"VCPU": 32, "MEMORY_MB": 7680}}
	for n := range 1000 {
		cloud.providers[id(n)].allocate(id(1000+n), full[n%3])
		cloud.add("/compute/v2.1/os-server-groups", object{"id": id(n), "project_id": "p"})
	}
	s := run(t, cloud)
	first := s.refresh(t)
	require.Len(t, first.Hosts, 1000)
	require.Len(t, first.Groups, 1000)

	cloud.takeCalls()
	assert.Equal(t, first.Hosts, s.refresh(t).Hosts)
	assert.LessOrEqual(t, len(cloud.takeCalls()), 20)

	delete(cloud.providers[id(0)].allocations, id(1000))
	host := s.refresh(t).Hosts[0]
	assert.Empty(t, host.Instances)
	assert.Zero(t, host.VCPUs.Used)
	assert.LessOrEqual(t, len(cloud.takeCalls()), 20)
}

// Whatever has happened since the last one, a refresh shows what Placement holds.
func TestARefreshEqualsPlacement(t *testing.T) {
	const hosts = 10
	cloud := newFakeCloud(hosts)
	s, next := run(t, cloud), 100
	rapid.Check(t, func(r *rapid.T) {
		for range rapid.IntRange(0, 8).Draw(r, "changes") {
			p := cloud.providers[id(rapid.IntRange(0, hosts-1).Draw(r, "host"))]
			switch held := slices.Sorted(maps.Keys(p.allocations)); rapid.IntRange(0, 4).Draw(r, "change") {
			case 0, 1:
				if len(held) > 0 {
					delete(p.allocations, held[0])
				}
			case 2:
				p.inventories["VCPU"] = inventory{8, 0, float64(rapid.IntRange(1, 4).Draw(r, "ratio")), 8, 1, 1}
				p.generation++
			default:
				next++
				p.allocate(id(next), map[string]int64{"VCPU": 8, "MEMORY_MB": 3840, "DISK_GB": rapid.Int64Range(1, 100).Draw(r, "disk")})
			}
		}
		require.NoError(r, s.try())
		require.Len(r, s.cloud.Hosts, hosts)
		for _, host := range s.cloud.Hosts {
			p := cloud.providers[host.ProviderID]
			require.ElementsMatch(r, slices.Collect(maps.Keys(p.allocations)), host.Instances)
			for class, inventory := range p.inventories {
				resource := host.Resource(class)
				require.Equal(r, p.used(class), resource.Used)
				require.Equal(r, inventory.capacity(), resource.Capacity())
			}
		}
	})
}

func TestAMigrationCountsAsItsServer(t *testing.T) {
	cloud := newFakeCloud(2)
	s := run(t, cloud)
	s.refresh(t)
	cloud.providers[id(0)].allocate(id(200), map[string]int64{"VCPU": 1})
	cloud.providers[id(1)].allocate(id(100), map[string]int64{"VCPU": 2})
	cloud.add("/compute/v2.1/os-migrations", object{"uuid": id(200), "instance_uuid": id(100)})
	for range 2 {
		for n, host := range s.refresh(t).Hosts {
			assert.Equal(t, []string{id(100)}, host.Instances)
			assert.EqualValues(t, n+1, host.VCPUs.Used)
		}
	}
}

func TestCombinedProvidersKeepTheirExactRoom(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var parts []hoststate.Resource
		var sum, largest int64
		for range rapid.IntRange(2, 4).Draw(r, "providers") {
			total := rapid.Int64Range(1, 5000).Draw(r, "total")
			reserved := rapid.Int64Range(0, total).Draw(r, "reserved")
			i := inventory{total, reserved, rapid.SampledFrom([]float64{0, 0.7, 1, 1.1, 16}).Draw(r, "ratio"), total, 1, 1}
			used := rapid.Int64Range(0, 2*total).Draw(r, "used")
			parts = append(parts, i.resource(used))
			sum += max(i.capacity()-used, 0)
			largest = max(largest, min(i.capacity()-used, total))
		}
		whole := combine(parts)
		require.Equal(r, largest, max(whole.Room(), 0))
		require.Equal(r, sum, max(whole.Capacity()-whole.Used, 0))
	})
}

func TestOnlyFailedAndDeletedInstancesAreGone(t *testing.T) {
	cloud := newFakeCloud(1)
	cloud.providers[id(0)].allocate(id(100), map[string]int64{"VCPU": 1})
	shows := func(status, host string) http.HandlerFunc {
		return answer(http.StatusOK, fmt.Sprintf(`{"server": {"id": "x", "status": %q, "OS-EXT-SRV-ATTR:host": %q}}`, status, host))
	}
	s := run(t, cloud)
	for n, nova := range map[int]http.HandlerFunc{
		100: nil, // It has an allocation.
		101: nil,
		102: shows("ERROR", ""),
		103: shows("ERROR", "h0"),
		104: shows("BUILD", ""),
		105: faults["down"],
		106: faults["hollow items"],
		107: answer(http.StatusNotFound, "no route"),
	} {
		cloud.on("/compute/v2.1/servers/"+id(n), nova)
		s.pending = append(s.pending, hoststate.Pending{InstanceID: id(n), Accepted: true})
	}
	s.pending = append(s.pending, hoststate.Pending{InstanceID: id(108)}, hoststate.Pending{InstanceID: "detail", Accepted: true})
	assert.Equal(t, []string{id(101), id(102)}, s.refresh(t).Gone)
}

func TestPendingInstancesTakeTurns(t *testing.T) {
	s := run(t, newFakeCloud(1))
	for n := range 2 * maxAcceptedLookups {
		s.pending = append(s.pending, hoststate.Pending{InstanceID: id(100 + n), Accepted: true})
	}
	first := s.refresh(t).Gone
	assert.Len(t, first, maxAcceptedLookups)
	assert.Len(t, texts.Set(slices.Concat(first, s.refresh(t).Gone)), len(s.pending))
}
