// Package synthetic makes up clouds to simulate with.
package synthetic

import (
	"fmt"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
)

// Shape is the size of a host.
type Shape struct {
	VCPUs, MemoryGB, DiskGB int64
	// PoolGB is the size of its one thick pool, or 0 for none.
	PoolGB   int64
	CPURatio float64
}

// Uniform makes a cloud of equal, empty hosts.
func Uniform(hosts int, shape Shape) *inventory.Contents {
	var cloud hoststate.Cloud
	for i := range hosts {
		cloud.Hosts = append(cloud.Hosts, hoststate.Host{
			Name: HostName(i), Enabled: true, Up: true,
			VCPUs:    hoststate.Resource{Total: shape.VCPUs, AllocationRatio: shape.CPURatio},
			MemoryMB: hoststate.Resource{Total: shape.MemoryGB * 1024},
			DiskGB:   hoststate.Resource{Total: shape.DiskGB},
		})
		if size := hoststate.GB(float64(shape.PoolGB)); size.GB > 0 {
			cloud.Pools = append(cloud.Pools,
				hoststate.Pool{Name: HostName(i) + "@lvm#ssd", Total: size, Free: size, OverSubscription: 1})
		}
	}
	return &inventory.Contents{Cloud: cloud}
}

// HostName returns the name of host i, counting from 0.
func HostName(i int) string { return fmt.Sprintf("node%06d", i) }
