package weighers

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

// running is a host of 32 vCPUs and 128 GiB, with instances that share a usage.
func running(instances int, vcpus, memoryGB int64) hoststate.Host {
	return hoststate.Host{
		VCPUs:     hoststate.Resource{Total: 32, Used: vcpus},
		MemoryMB:  hoststate.Resource{Total: 128 << 10, Used: memoryGB << 10},
		DiskGB:    hoststate.Resource{Total: 1000},
		Instances: make([]string, instances),
	}
}

func asking(vcpus, memoryGB, diskGB int64, volumes ...hoststate.VolumeRequest) hoststate.Request {
	return hoststate.Request{Volumes: volumes, Resources: map[string]int64{
		hoststate.ClassVCPU: vcpus, hoststate.ClassMemoryMB: memoryGB << 10, hoststate.ClassDiskGB: diskGB,
	}}
}

func poolOn(host string, free float64) hoststate.Pool {
	return hoststate.Pool{
		Name: host + "@lvm#1", Total: hoststate.GB(1000), Free: hoststate.GB(free), ProvisionedGB: 1000 - free,
	}
}

func TestPackingWeigherPrefers(t *testing.T) {
	overcommitted := func(h hoststate.Host) hoststate.Host { h.VCPUs.AllocationRatio = 4; return h }
	withDisk := func(h hoststate.Host, used int64) hoststate.Host { h.DiskGB.Used = used; return h }
	volume := hoststate.VolumeRequest{SizeGB: 400}
	for name, c := range map[string]struct {
		request       hoststate.Request
		worse, better hoststate.Host
		pools         []hoststate.Pool
	}{
		"an odd corner to a whole hole": {
			request: asking(1, 2, 0), worse: running(24, 24, 48), better: running(15, 15, 30),
		},
		"an odd corner of RAM": {
			request: asking(1, 2, 0),
			worse:   overcommitted(running(2, 16, 112)), better: overcommitted(running(2, 16, 110)),
		},
		"instances of its own size": {
			request: asking(8, 16, 0), worse: running(16, 16, 32), better: running(1, 8, 16),
		},
		"an empty host to unlike instances": {
			request: asking(1, 2, 0), worse: running(1, 8, 16), better: running(0, 0, 0),
		},
		"like instances to an empty host": {
			request: asking(8, 16, 0), worse: running(0, 0, 0), better: running(2, 16, 32),
		},
		"spare RAM for a request that is RAM": {
			request: asking(8, 56, 0), worse: running(1, 8, 56), better: running(1, 8, 14),
		},
		"spare disk for one that is disk": {
			request: asking(1, 2, 400), worse: withDisk(running(9, 9, 18), 500), better: running(9, 9, 18),
		},
		"spare pool space beside busy compute": {
			asking(1, 2, 0, volume), running(17, 17, 68), running(17, 17, 68),
			[]hoststate.Pool{poolOn("0", 450), poolOn("1", 1000)},
		},
		"the tighter pool, for a volume alone": {
			asking(0, 0, 0, volume), hoststate.Host{}, hoststate.Host{},
			[]hoststate.Pool{poolOn("0", 1000), poolOn("1", 450)},
		},
	} {
		cloud := hoststate.Cloud{Hosts: []hoststate.Host{c.worse, c.better}, Pools: c.pools}
		for i := range cloud.Hosts {
			cloud.Hosts[i].Name = strconv.Itoa(i)
		}
		got := scores(t, prepare(t, "PackingWeigher", Options{}, c.request), cloud)
		assert.Less(t, got[0], got[1], name)
	}
}

func TestPackingWeigherWithNothingToMeasure(t *testing.T) {
	assert.Nil(t, prepare(t, "PackingWeigher", Options{}, asking(0, 0, 0)))
	bare := hoststate.Cloud{Hosts: []hoststate.Host{{Name: "a"}}}
	got := scores(t, prepare(t, "PackingWeigher", Options{}, asking(0, 0, 0, hoststate.VolumeRequest{SizeGB: 1})), bare)
	assert.True(t, slices.ContainsFunc(got, math.IsNaN), "a host without a pool ranks last")
}
