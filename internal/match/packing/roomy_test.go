package packing

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
)

func gigabytes(t *rapid.T, label string, most int) float64 {
	return float64(rapid.IntRange(0, 4*most).Draw(t, label)) / 4
}

func drawPools(t *rapid.T, host string) (pools []hoststate.Pool) {
	for i := range rapid.IntRange(0, 2).Draw(t, "pools") {
		pool := hoststate.Pool{
			Name: fmt.Sprintf("%s@lvm#%d", host, i), Total: hoststate.GB(60), Free: hoststate.GB(gigabytes(t, "free", 60)),
			ProvisionedGB: gigabytes(t, "provisioned", 40), Thin: rapid.Bool().Draw(t, "thin"),
			OverSubscription: rapid.SampledFrom([]float64{1, 1.5}).Draw(t, "ratio"),
			Zone:             rapid.SampledFrom([]string{"", "", "a", "b"}).Draw(t, "zone"),
			Capabilities:     map[string]any{"tier": rapid.SampledFrom([]string{"fast", "slow"}).Draw(t, "tier")},
		}
		switch rapid.IntRange(0, 7).Draw(t, "kind") {
		case 5:
			pool.Free = hoststate.Capacity{Kind: hoststate.CapacityInfinite}
		case 6:
			pool.Free = hoststate.Capacity{}
		case 7:
			pool.Limits = &hoststate.PoolLimits{PromiseGB: 80, KeepFreeGB: 10, MaxVolumeGB: gigabytes(t, "largest", 40)}
		}
		pools = append(pools, pool)
	}
	return pools
}

func drawNeed(t *rapid.T, s *hoststate.Snapshot, req *hoststate.Request) *Need {
	v := &hoststate.VolumeRequest{SizeGB: 1 + gigabytes(t, "size", 20), DataGB: gigabytes(t, "data", 10)}
	v.Type = &hoststate.VolumeType{ExtraSpecs: rapid.SampledFrom([]map[string]string{
		nil, {"tier": "fast"}, {"provisioning:type": "thick"}, {"RESKEY:availability_zones": "b"},
	}).Draw(t, "type")}
	return NewNeed(s, req, v, rapid.SampledFrom([]float64{0, 50}).Draw(t, "fill"))
}

func roomyHosts(s *hoststate.Snapshot, needs []*Need) []int {
	var set hoststate.Set
	set.CopyFrom(s.All())
	KeepRoomy(s, &set, needs)
	return slices.Collect(set.All())
}

func TestRoomyHostsFitWhileTheirPoolsChange(t *testing.T) {
	names, kept := []string{"a", "b", "c", "d"}, 0
	rapid.Check(t, func(t *rapid.T) {
		editor := hoststate.NewEditor(&hoststate.Cloud{}, hoststate.Settings{DefaultZone: "a"})
		s := &editor.Snapshot
		for range 30 {
			name := rapid.SampledFrom(names).Draw(t, "host")
			switch pool := editor.Pool(name + "@lvm#0"); {
			case pool == nil || rapid.IntRange(0, 3).Draw(t, "report") == 0:
				editor.Put(hoststate.HostUpdate{Host: hoststate.Host{Name: name}, Pools: drawPools(t, name)})
			case rapid.IntRange(0, 7).Draw(t, "remove") == 7:
				editor.Remove(name)
			default:
				editor.SetHeld(pool, gigabytes(t, "held", 60), gigabytes(t, "held data", 30))
			}
			req := &hoststate.Request{AvailabilityZone: rapid.SampledFrom([]string{"", "a"}).Draw(t, "zone")}
			req.SameZone = rapid.Bool().Draw(t, "same zone")
			var needs []*Need
			for range rapid.IntRange(1, 3).Draw(t, "volumes") {
				needs = append(needs, drawNeed(t, s, req))
			}
			roomy := roomyHosts(s, needs)
			require.Equal(t, roomyHosts(&editor.Clone().Snapshot, needs), roomy, "what it remembers is out of date")
			for _, index := range roomy {
				require.True(t, Fits(s.At(index), needs) && Fits(s.At(index), needs[1:]))
			}
			kept += len(roomy)
		}
	})
	assert.Positive(t, kept)
}
