package simulate

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/internal/simulate/trace"
)

// BenchmarkPacking times one decision among 10,000 hosts that all have room. The weigher scores
// each distinct load once, so its worst case is that no two hosts are loaded alike.
func BenchmarkPacking(b *testing.B) {
	for _, loads := range []int{100, 10_000} {
		b.Run("loads="+strconv.Itoa(loads), func(b *testing.B) {
			contents := synthetic.Uniform(10_000, synthetic.Shape{VCPUs: 64, MemoryGB: 256, DiskGB: 1000, CPURatio: 1})
			for i := range contents.Cloud.Hosts {
				h, random := &contents.Cloud.Hosts[i], rand.New(rand.NewPCG(uint64(i%loads), 0))
				h.MemoryMB.Used = int64(i % loads)
				for n := range 1 + random.IntN(7) {
					vcpus := int64(1) << random.IntN(4)
					h.VCPUs.Used, h.MemoryMB.Used = h.VCPUs.Used+vcpus, h.MemoryMB.Used+vcpus*2048
					h.DiskGB.Used += 20
					h.Instances = append(h.Instances, h.Name+"-"+strconv.Itoa(n))
				}
			}
			cloud := &inventory.Inventory{Contents: *contents}
			packing := newSimulation(b, twoHosts, header+"0,1,1024,,,,,\n", "packing").Policies[0]
			s := scheduler.New(scheduler.Options{Chain: packing.Chain, Catalog: cloud, Settings: packing.Settings})
			require.NoError(b, cloud.Run(b.Context(), s))
			request := schedulerRequest(&trace.Request{Size: trace.Size{VCPUs: 2, MemoryMB: 4096, DiskGB: 20}}, "new")
			for b.Loop() {
				_, err := s.Probe(b.Context(), *request)
				require.NoError(b, err)
			}
		})
	}
}
