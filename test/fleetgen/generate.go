// Package fleetgen makes up clouds of any size, for benchmarks and tests.
package fleetgen

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/simulate/synthetic"
)

// Spec says what to generate. Equal specs give equal clouds.
type Spec struct {
	Seed                      uint64
	Hosts, Instances, Volumes int
}

// Large is the size at which Berth's targets are stated.
var Large = Spec{Seed: 1, Hosts: 60_000, Instances: 900_000, Volumes: 250_000}

const (
	hostsPerRack = 40
	zones        = 3
	projects     = 100
)

// Generate makes a cloud of three host shapes in racks of 40, over the zones az0 to az2,
// with one local pool a host. One host in 100 is disabled and one in 200 is down.
// Instances and volumes fall on hosts at random and usage adds up to them, so far
// more than 15 instances or 10 volumes a host overfill it. Without hosts there are neither.
func Generate(spec Spec) *inventory.Contents {
	g := generator{random: rand.New(rand.NewPCG(spec.Seed, 0))}
	g.Cloud.Unknown = []hoststate.Fact{hoststate.FactTopology, hoststate.FactCells}
	g.Flavors = []hoststate.Flavor{
		{ID: "1", Name: "small", VCPUs: 1, MemoryMB: 2048, RootGB: 20},
		{ID: "2", Name: "medium", VCPUs: 2, MemoryMB: 4096, RootGB: 40},
		{ID: "3", Name: "large", VCPUs: 4, MemoryMB: 16384, RootGB: 80},
	}
	for i := range spec.Hosts {
		g.addHost(i)
	}
	if spec.Hosts > 0 {
		for range spec.Instances {
			g.addInstance()
		}
		for range spec.Volumes {
			g.addVolume()
		}
	}
	return &g.Contents
}

type generator struct {
	inventory.Contents
	random *rand.Rand
}

func (g *generator) id() string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], g.random.Uint64())
	binary.BigEndian.PutUint64(id[8:], g.random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // Version 4.
	return id.String()
}

func (g *generator) addHost(i int) {
	name, scale, cloud := synthetic.HostName(i), 2+g.random.Int64N(3), &g.Cloud
	cloud.Hosts = append(cloud.Hosts, hoststate.Host{
		Name: name, HypervisorHostname: name + ".example.org",
		Enabled: g.random.IntN(100) > 0, Up: g.random.IntN(200) > 0,
		VCPUs:          hoststate.Resource{Total: 32 * scale},
		MemoryMB:       hoststate.Resource{Total: 131072 * scale, Reserved: 4096},
		DiskGB:         hoststate.Resource{Total: 1000 * scale},
		Traits:         []string{"HW_CPU_X86_AESNI", "HW_CPU_X86_AVX2", "HW_CPU_X86_AVX512F"}[:scale-1],
		HypervisorType: "QEMU", HypervisorVersion: 8002002,
		SupportedInstances: [][3]string{{"x86_64", "kvm", "hvm"}},
	})
	size := hoststate.GB(float64(2000 * scale))
	cloud.Pools = append(cloud.Pools, hoststate.Pool{Name: name + "@lvm#ssd", Total: size, Free: size, OverSubscription: 1})

	rack := i / hostsPerRack
	if rack == len(cloud.Aggregates) {
		cloud.Aggregates = append(cloud.Aggregates, hoststate.Aggregate{
			Name: fmt.Sprint("rack", rack), Metadata: map[string]string{"availability_zone": fmt.Sprint("az", rack%zones)},
		})
	}
	cloud.Aggregates[rack].Hosts = append(cloud.Aggregates[rack].Hosts, name)
}

func (g *generator) addInstance() {
	host := &g.Cloud.Hosts[g.random.IntN(len(g.Cloud.Hosts))]
	flavor := &g.Flavors[g.random.IntN(len(g.Flavors))]
	host.Instances = append(host.Instances, g.id())
	host.VCPUs.Used += flavor.VCPUs
	host.MemoryMB.Used += flavor.MemoryMB
	host.DiskGB.Used += flavor.RootGB
}

func (g *generator) addVolume() {
	pool := &g.Cloud.Pools[g.random.IntN(len(g.Cloud.Pools))]
	size := float64(10 * (1 + g.random.IntN(20)))
	pool.ProvisionedGB += size
	pool.Free.GB = max(0, pool.Free.GB-size)
	g.Volumes = append(g.Volumes, hoststate.Volume{
		ID: g.id(), Host: pool.Name, SizeGB: size, ProjectID: fmt.Sprint("project", g.random.IntN(projects)),
	})
}
