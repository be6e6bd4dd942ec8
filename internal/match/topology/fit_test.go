package topology

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

type (
	tags  = map[string]string
	wants = hoststate.TopologyRequest
	guest = hoststate.GuestCell
	pool  = hoststate.PCIPool
)

// newHost has cells of 4 GiB in small pages and 4 in huge ones, two to a socket. Each has one shared core
// and some dedicated ones, whose threads are numbered 100×cell + 2×core and the next.
func newHost(cells, cores int, pools ...pool) *hoststate.Host {
	ratio := hoststate.Resource{AllocationRatio: 2}
	h := &hoststate.Host{VCPUs: ratio, MemoryMB: ratio, Topology: &hoststate.Topology{Pools: pools}}
	for id := range cells {
		cell := hoststate.NUMACell{
			ID: id, Socket: id / 2, MemoryMB: 8192, Shared: hoststate.CPUSet{}.With(100*id+98, 100*id+99),
			Pages: []hoststate.Pages{{SizeKB: 4, Total: 1 << 20}, {SizeKB: 2048, Total: 2048}},
		}
		for core := range cores {
			threads := []int{100*id + 2*core, 100*id + 2*core + 1}
			cell.Siblings, cell.Dedicated = append(cell.Siblings, threads), cell.Dedicated.With(threads...)
		}
		h.Topology.Cells = append(h.Topology.Cells, cell)
	}
	return h
}

func pinned(cells, cpus int, pci ...hoststate.PCIRequest) *wants {
	want := &wants{CPUPolicy: dedicated, PCI: pci}
	for id := range cells {
		want.Cells = append(want.Cells, guest{ID: id, Dedicated: cpus, MemoryMB: 1024})
	}
	return want
}

var gpu = tags{"vendor_id": "10de"}

func gpus(count int, policy string) hoststate.PCIRequest {
	return hoststate.PCIRequest{ID: "r", Alias: "gpu", Count: count, Specs: []tags{gpu}, NUMAPolicy: policy}
}

func take(t *testing.T, h *hoststate.Host, want *wants, o Options) *hoststate.TopologyUse {
	t.Helper()
	use, fits := Fit(h, want, nil, o)
	require.True(t, fits, NewMatcher(want, o).Reason(h))
	h.Topology = h.Topology.With(use)
	return use
}

func TestInstancesSpreadOrPackUntilTheHostIsFull(t *testing.T) {
	for pack, want := range map[bool][][]int{
		false: {{0, 1}, {100, 101}, {2, 3}, {102, 103}},
		true:  {{0, 1}, {2, 3}, {100, 101}, {102, 103}},
	} {
		h := newHost(2, 2)
		for _, cpus := range want {
			assert.Equal(t, cpus, take(t, h, pinned(1, 2), Options{Pack: pack}).Cells[0].PinnedCPUs)
		}
		assert.Equal(t, "NUMA cell 0 has 0 free dedicated CPUs, and needs 2; NUMA cell 1 has 0 free dedicated CPUs, and needs 2",
			NewMatcher(pinned(1, 2), Options{}).Reason(h))
	}
}

func TestThreadsAndPages(t *testing.T) {
	want := pinned(1, 2)
	want.EmulatorPolicy, want.Cells[0].PageSizeKB = isolate, hoststate.PagesAny
	h := newHost(1, 4)
	assert.Equal(t, []hoststate.CellUse{{MemoryMB: 1024, PageSizeKB: 2048, PinnedCPUs: []int{0, 1, 2}}},
		take(t, h, want, Options{}).Cells)

	want.ThreadPolicy = isolate
	assert.Equal(t, "NUMA cell 0 has 2 threads a core, and isolation needs 1", NewMatcher(want, Options{}).Reason(h))
	h.Topology.Cells[0].Shared = h.Topology.Cells[0].Dedicated
	assert.Equal(t, []int{3, 4, 5, 6, 7}, take(t, h, want, Options{}).Cells[0].PinnedCPUs)
}

func TestDevicesDecideTheCell(t *testing.T) {
	for _, c := range []struct {
		policy string
		near   int
		fits   bool
	}{
		{required, 0, true}, {required, hoststate.NoID, false}, {legacy, hoststate.NoID, true}, {"", 1, false},
		{socket, 1, true}, {socket, 2, false}, {preferred, 2, true},
	} {
		h := newHost(3, 1, pool{Cell: c.near, Count: 2, Tags: gpu})
		h.Topology.Cells[1].Dedicated, h.Topology.Cells[2].Dedicated = nil, nil
		want := pinned(1, 1, gpus(1, c.policy))
		if c.fits {
			assert.Equal(t, []pool{{Cell: c.near, Count: 1, Tags: gpu}}, take(t, h, want, Options{}).Devices, c)
		} else {
			assert.Equal(t, "has 0 free PCI devices for alias gpu near NUMA cells with room, and needs 1",
				NewMatcher(want, Options{}).Reason(h), c)
		}
	}
}

func TestDevicesComeFromTheAllocatedProvider(t *testing.T) {
	first, second := tags{"rp_uuid": "a"}, tags{"rp_uuid": "b"}
	h := newHost(0, 0, pool{Count: 1, Tags: first}, pool{Count: 1, Tags: second})
	h.Providers = []hoststate.Provider{{ID: "a"}, {ID: "b", Inventories: map[string]hoststate.Inventory{
		"CUSTOM_BIG_GPU": {Resource: hoststate.Resource{Total: 1}}}}}
	want := &wants{PCI: []hoststate.PCIRequest{{ID: "r", Alias: "gpu", Count: 1, Specs: []tags{{tagClass: "big-gpu"}}}}}
	for _, mappings := range []map[string][]string{nil, {"": {"root"}, "r-0": {"b"}}} {
		use, _ := Fit(h, want, mappings, Options{})
		assert.Equal(t, &hoststate.TopologyUse{Devices: []pool{{Count: 1, Tags: second}}}, use)
	}
	_, fits := Fit(h, want, map[string][]string{"r-0": {"gone"}}, Options{})
	assert.False(t, fits)
}

func TestAnAllocationMayLeaveADeviceToALaterRequest(t *testing.T) {
	red := tags{"vendor_id": "10de", "physical_network": "red", "rp_uuid": "a"}
	h := newHost(0, 0, pool{Count: 1, Tags: red}, pool{Count: 1, Tags: tags{"vendor_id": "10de", "rp_uuid": "b"}})
	want := pinned(0, 0, gpus(1, ""), hoststate.PCIRequest{Count: 1, Specs: []tags{{"physical_network": "RED"}}})
	assert.True(t, NewMatcher(want, Options{}).Fits(h))
	for provider, fits := range map[string]bool{"a": false, "b": true} {
		_, got := Fit(h, want, map[string][]string{"r-0": {provider}}, Options{})
		assert.Equal(t, fits, got, provider)
	}
}

func TestAHostWithoutTopology(t *testing.T) {
	use, fits := Fit(&hoststate.Host{}, nil, nil, Options{})
	assert.True(t, fits && use == nil)
	assert.Equal(t, "has 0 NUMA cells, and the instance needs 2", NewMatcher(pinned(2, 1), Options{}).Reason(&hoststate.Host{}))
	assert.Equal(t, "has 0 free PCI devices for alias gpu, and needs 1",
		NewMatcher(pinned(0, 0, gpus(1, "")), Options{}).Reason(&hoststate.Host{}))
}

func TestTheSearchIsBounded(t *testing.T) {
	h := newHost(hoststate.MaxNUMACells, 1, pool{Cell: hoststate.NoID, Count: 1, Tags: gpu})
	reason := func(want *wants) string { return NewMatcher(want, Options{}).Reason(h) }
	assert.Equal(t, "has no fit among the first 10000 arrangements of 64 NUMA cells", reason(pinned(32, 1, gpus(1, required))))
	assert.Equal(t, "has 1 free PCI devices for alias gpu, and needs 2", reason(pinned(32, 1, gpus(2, preferred))))
	take(t, h, pinned(33, 2), Options{})
	assert.Contains(t, reason(pinned(32, 1)), "NUMA cell 0 has 0 free dedicated CPUs")
}

func TestAdvanceVisitsEachPrefixInOrder(t *testing.T) {
	order, seen := []int{0, 1, 2, 3}, []string{}
	for more := true; more; more = advance(order, 2) {
		seen = append(seen, fmt.Sprint(order[:2]))
	}
	assert.True(t, slices.IsSorted(seen))
	assert.Len(t, slices.Compact(seen), 12)
}

// BenchmarkFits judges 5,000 hosts of 2 cells, 32 dedicated CPUs a cell and 4 pools, half of which are nearly full.
func BenchmarkFits(b *testing.B) {
	hosts := make([]*hoststate.Host, 5000)
	for i := range hosts {
		nic := tags{"vendor_id": "8086", "dev_type": "type-VF", "physical_network": "red"}
		hosts[i] = newHost(2, 16, pool{Count: 8, Tags: nic}, pool{Cell: 1, Count: 8, Tags: nic},
			pool{Count: 1, Tags: gpu}, pool{Cell: 1, Count: 1, Tags: gpu})
		use, _ := Fit(hosts[i], pinned(2, 1+i%2*29), nil, Options{})
		hosts[i].Topology = hosts[i].Topology.With(use)
	}
	for name, want := range map[string]*wants{
		"one cell": pinned(1, 8), "two cells": pinned(2, 8), "cell and device": pinned(1, 8, gpus(1, required)),
		"device": pinned(0, 0, gpus(1, "")),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				m := NewMatcher(want, Options{})
				for _, h := range hosts {
					m.Fits(h)
				}
			}
		})
	}
}
