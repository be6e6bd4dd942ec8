package planning_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/scheduler"
)

// fleet has 20 servers of five sizes on each host, in three zones. One server in ten is in an anti-affinity
// group, and one in five has a local volume. Each host has up to spareMB free.
func fleet(size, spareMB int) *inventory.Inventory {
	random := rand.New(rand.NewPCG(1, 2))
	lists := map[string][]string{}
	add := func(key, format string, args ...any) { lists[key] = append(lists[key], fmt.Sprintf(format, args...)) }
	for i := range 5 {
		add("flavors", `{"name": "f%d", "vcpus": %d, "memory_mb": %d, "root_gb": 20}`, i, 1<<i, 2048<<i)
	}
	for h := range size {
		var ids []string
		vcpus := 0
		for k := range 20 {
			flavor := random.IntN(5)
			ids, vcpus = append(ids, fmt.Sprintf(`"s%d-%d"`, h, k)), vcpus+1<<flavor
			add("servers", `{"id": %s, "flavor": "f%d"}`, ids[k], flavor)
			if k%5 == 0 {
				add("volumes", `{"id": "v%d-%d", "host": "h%[1]d@lvm#0", "size_gb": 40, "attached_to": [%[3]s]}`, h, k, ids[k])
			} else if k%10 == 1 && h%5 == 4 {
				add("server_groups", `{"id": "g%d-%d", "policy": "anti-affinity", "members": ["s%[1]d-%[2]d", `+
					`"s%d-%[2]d", "s%[4]d-%[2]d", "s%[5]d-%[2]d", "s%[6]d-%[2]d"]}`, h, k, h-1, h-2, h-3, h-4)
			}
		}
		add("hosts", `{"name": "h%d", "vcpus": {"total": 128, "used": %d}, "memory_mb": {"total": %d, "used": %d},
			"disk_gb": {"total": 4000, "used": 400}, "instances": [%s], %s}`,
			h, vcpus, vcpus*2048+random.IntN(spareMB), vcpus*2048, strings.Join(ids, ","), hardware(h))
		add("pools", `{"name": "h%d@lvm#0", "total_capacity_gb": 2000, "free_capacity_gb": %d}`, h, random.IntN(2000))
		add(fmt.Sprint("z", h%3), `"h%d"`, h)
	}
	for _, zone := range []string{"z0", "z1", "z2"} {
		add("aggregates", `{"name": %q, "hosts": [%s], "metadata": {"availability_zone": %[1]q}}`, zone, strings.Join(lists[zone], ","))
		delete(lists, zone)
	}
	var parts []string
	for key, list := range lists {
		parts = append(parts, fmt.Sprintf("%q: [%s]", key, strings.Join(list, ",")))
	}
	return must(inventory.Parse("fleet.json", []byte("{"+strings.Join(parts, ",")+"}")))
}

// hardware is two NUMA cells, each with 24 dedicated and 8 shared cores of two threads, huge pages and up to four GPUs.
// Each host has its own share of them in use, from none to all, and its own scatter of pinned CPUs.
func hardware(host int) string {
	random := rand.New(rand.NewPCG(3, uint64(host)))
	var cells, devices []string
	allPinned := 0
	for cell := range 2 {
		first, use := cell*64, random.Float64()
		var pinned, cores []string
		for cpu := first; cpu < first+48; cpu++ {
			if random.Float64() < use {
				pinned = append(pinned, fmt.Sprint(cpu))
			}
			if cpu%2 == 0 {
				cores = append(cores, fmt.Sprintf(`"%d-%d"`, cpu, cpu+1))
			}
		}
		smallMB, hugeMB := random.IntN(128<<10), random.IntN(64<<10)
		cells = append(cells, fmt.Sprintf(`{"memory_mb": 196608, "memory_used_mb": %d, "dedicated_cpus": "%d-%d", "pinned_cpus": %q,
			"siblings": [%s], "shared_cpus": "%d-%d", "vcpus_used": %d, "pages": [
			{"size_kb": 4, "total": 33554432, "used": %d}, {"size_kb": 2048, "total": 32768, "used": %d}]}`,
			smallMB+hugeMB, first, first+47, strings.Join(pinned, ","), strings.Join(cores, ","), first+48, first+63,
			random.IntN(64), smallMB*256, hugeMB/2))
		devices = append(devices, fmt.Sprintf(`{"count": %d, "numa_node": %d,
			"tags": {"vendor_id": "10de", "product_id": "20b5", "dev_type": "type-PCI"}}`, random.IntN(5), cell))
		allPinned += len(pinned)
	}
	return fmt.Sprintf(`"numa_cells": [%s], "pci_pools": [%s], "resources": {"PCPU": {"total": 96, "used": %d}}`,
		strings.Join(cells, ","), strings.Join(devices, ","), allPinned)
}

func BenchmarkCapacity(b *testing.B) {
	file := fleet(10_000, 256<<10)
	p := open(b, file, withFilters(filters.NUMATopology, filters.PCIPassthrough), withGPUs)
	specs := func(pairs ...string) func(*scheduler.Request) {
		return func(req *scheduler.Request) {
			req.Flavor.ExtraSpecs = map[string]string{}
			for pair := range slices.Chunk(pairs, 2) {
				req.Flavor.ExtraSpecs[pair[0]] = pair[1]
			}
		}
	}
	for _, kind := range []struct {
		name   string
		change func(*scheduler.Request)
	}{
		{"flavor", func(*scheduler.Request) {}},
		{"group", func(req *scheduler.Request) { req.Hints = hoststate.Hints{"group": {"g4-1"}} }},
		{"volume", func(req *scheduler.Request) {
			req.Volumes = []hoststate.VolumeRequest{{SizeGB: 40, Locality: hoststate.StrictLocal}}
		}},
		{"two volumes", func(req *scheduler.Request) {
			req.Locality, req.Volumes = hoststate.StrictLocal, []hoststate.VolumeRequest{{SizeGB: 10}, {SizeGB: 30}}
		}},
		{"capability", specs("capabilities:free_ram_mb", ">= 8192")},
		{"one cell", specs("hw:numa_nodes", "1")},
		{"pinned", specs("hw:cpu_policy", "dedicated")},
		{"two cells of huge pages", specs("hw:cpu_policy", "dedicated", "hw:numa_nodes", "2", "hw:mem_page_size", "large")},
		{"whole cores", specs("hw:cpu_policy", "dedicated", "hw:cpu_thread_policy", "require")},
		{"GPU", specs("pci_passthrough:alias", "gpu:1")},
		{"pinned beside a GPU", specs("hw:cpu_policy", "dedicated", "pci_passthrough:alias", "gpu:1")},
	} {
		b.Run(kind.name, func(b *testing.B) {
			req := sized(4, 4096)
			kind.change(req)
			for b.Loop() {
				c := must(p.Capacity(b.Context(), req))
				if b.ReportMetric(float64(c.Fits), "fits"); !c.Exact {
					b.Fatal(c.Warnings, c.Delegated)
				}
			}
		})
	}
	b.Run("table", func(b *testing.B) {
		for b.Loop() {
			must(p.Table(b.Context()))
		}
	})
	b.Run("boot with HeadroomFilter", func(b *testing.B) {
		s := open(b, file, withFilters(filters.Headroom)).Scheduler
		for b.Loop() {
			must(s.Probe(b.Context(), *sized(4, 4096)))
		}
	})
}

func BenchmarkHeadroom(b *testing.B) {
	for _, cloud := range []struct {
		name    string
		spareMB int
	}{{"roomy", 256 << 10}, {"tight", 32<<10 + 128}, {"full", 2<<10 + 16}} {
		b.Run(cloud.name, func(b *testing.B) {
			p := open(b, fleet(1000, cloud.spareMB))
			for b.Loop() {
				var placed, stranded, inexact float64
				for _, c := range must(p.Headroom(b.Context(), planning.Loss{Any: "host"})).Cases {
					if placed, stranded = placed+float64(c.Counts.Placed), stranded+float64(c.Counts.Stranded); !c.Exact {
						inexact++
					}
				}
				b.ReportMetric(placed, "placed")
				b.ReportMetric(stranded, "stranded")
				b.ReportMetric(inexact, "inexact-cases")
			}
		})
	}
}
