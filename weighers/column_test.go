package weighers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestColumnWeighers(t *testing.T) {
	busy := hoststate.Resource{Total: 10, Reserved: 2, Used: 12, AllocationRatio: 2}
	idle := hoststate.Resource{Total: 10}
	cloud := hoststate.Cloud{Hosts: []hoststate.Host{
		{Name: "busy", VCPUs: busy, MemoryMB: busy, DiskGB: busy, NumIOOps: 3, FailedBuilds: 2, Instances: []string{"i"}},
		{Name: "idle", VCPUs: idle, MemoryMB: idle, DiskGB: idle, HypervisorVersion: 7002000,
			Topology: &hoststate.Topology{Pools: []hoststate.PCIPool{{Count: 60}, {Count: 60}}}},
	}}
	for name, c := range map[string]struct {
		want     []float64
		fromZero bool
		needs    hoststate.Fact
	}{
		"RAMWeigher":               {want: []float64{-4, 10}, fromZero: true},
		"CPUWeigher":               {want: []float64{6, 10}, fromZero: true},
		"DiskWeigher":              {want: []float64{-4096, 10240}, fromZero: true},
		"IoOpsWeigher":             {want: []float64{3, 0}, fromZero: true, needs: hoststate.FactIOOps},
		"BuildFailureWeigher":      {want: []float64{2, 0}, needs: hoststate.FactFailedBuilds},
		"PCIWeigher":               {want: []float64{100, 1}, needs: hoststate.FactTopology},
		"NumInstancesWeigher":      {want: []float64{1, 0}},
		"HypervisorVersionWeigher": {want: []float64{0, 7002000}, needs: hoststate.FactHypervisor},
	} {
		scorer := prepare(t, name, Options{}, hoststate.Request{})
		assert.Equal(t, c.want, scores(t, scorer, cloud), name)
		assert.Equal(t, c.fromZero, definition(t, name).FromZero, name)
		assert.Equal(t, name == "BuildFailureWeigher", definition(t, name).Penalty, name)
		assert.Equal(t, c.needs, scorer.(FactScorer).Needs(), name)
	}
}
