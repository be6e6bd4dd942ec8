package weighers

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
)

// cloudOf names the hosts so that they keep their order.
func cloudOf(hosts ...hoststate.Host) hoststate.Cloud {
	cloud := hoststate.Cloud{Hosts: slices.Clone(hosts)}
	for i := range cloud.Hosts {
		cloud.Hosts[i].Name = strconv.Itoa(1000 + i)
	}
	return cloud
}

func demandAmong(ask amounts, hosts ...hoststate.Host) demand {
	return demandOf(&hoststate.NewEditor(new(cloudOf(hosts...)), hoststate.Settings{}).Snapshot, ask)
}

func TestSizeClass(t *testing.T) {
	for _, c := range []struct {
		vcpus           int64
		instances, want int
	}{{1, 9, 0}, {5, 4, 0}, {6, 4, 1}, {2, 1, 1}, {3, 1, 2}, {5, 1, 2}, {16, 2, 3}, {256, 1, 8}, {math.MaxInt64, 1, 8}} {
		assert.Equal(t, c.want, sizeClass(c.vcpus, c.instances), "%d vCPUs in %d instances", c.vcpus, c.instances)
	}
}

func TestDemandIsWhatTheCloudRuns(t *testing.T) {
	ask := amounts{vcpus: 1, memory: 2 << 10}
	d := demandAmong(ask, running(15, 15, 30), running(4, 32, 64), running(4, 32, 64), running(0, 0, 0))
	assert.InDeltaSlice(t, []float64{1.0 / 3, 0, 0, 2.0 / 3}, d.weights, 1e-9, "the roots of 16 and 64 vCPUs")
	assert.InDelta(t, 17.0/3, d.meanVCPUs, 1e-9)
	assert.EqualValues(t, 8, d.largest)

	d = demandAmong(ask)
	assert.Equal(t, []float64{1}, d.weights, "an empty cloud has only the request to go by")

	d = demandAmong(ask, append(slices.Repeat([]hoststate.Host{running(16, 32, 64)}, 20), running(1, 16, 112))...)
	assert.EqualValues(t, 2, d.largest, "one large instance does not make its size common")
	assert.Positive(t, d.weights[4], "but it counts")
	room := amounts{vcpus: 32, memory: 16 << 10}
	assert.EqualValues(t, 8, d.common.usable(room), "nor does it change the common shape")
	assert.EqualValues(t, 2, d.highMemory.usable(room))
}

func TestPackingKeepsTheHoleThatIsInDemand(t *testing.T) {
	// A request for 2 vCPUs breaks either a hole of 4 or, leaving 7, one of 8.
	four, nine := running(14, 28, 56), running(14, 28, 56)
	nine.VCPUs.Total = 37
	breaksFour := func(others hoststate.Host) bool {
		cloud := cloudOf(append([]hoststate.Host{four, nine}, slices.Repeat([]hoststate.Host{others}, 50)...)...)
		got := scores(t, prepare(t, "PackingWeigher", Options{}, asking(2, 4, 0)), cloud)
		return got[0] > got[1]
	}
	assert.True(t, breaksFour(running(4, 32, 64)), "among instances of 8 vCPUs")
	assert.False(t, breaksFour(running(8, 32, 64)), "among instances of 4 vCPUs")
}

func TestPackingLetsAHostGetItsHighMemoryRoomBack(t *testing.T) {
	// Neither host has the 64 GiB of a high-memory instance free, but one lacks only 2.
	near, far := running(8, 16, 66), running(8, 16, 90)
	near.VCPUs.Total, far.VCPUs.Total = 28, 28
	cloud := cloudOf(append([]hoststate.Host{near, far}, slices.Repeat([]hoststate.Host{running(4, 32, 64)}, 50)...)...)
	got := scores(t, prepare(t, "PackingWeigher", Options{}, asking(4, 8, 0)), cloud)
	assert.Greater(t, got[1], got[0])
}

var anySize = rapid.Custom(func(t *rapid.T) hoststate.Request {
	return asking(rapid.Int64Range(1, 12).Draw(t, "vcpus"), rapid.Int64Range(1, 48).Draw(t, "GiB"),
		rapid.SampledFrom([]int64{0, 20, 300}).Draw(t, "disk"))
})

// The cloud's report is all that a restarted Berth, or another replica, has to go by.
func TestPackingScoresDependOnlyOnThePresentState(t *testing.T) {
	weigher, err := newPacking(Options{})
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		scoresOn := func(e *hoststate.Editor, weigher Weigher, req hoststate.Request) map[string]float64 {
			scorer, err := weigher(t.Context(), &req)
			require.NoError(t, err)
			require.NoError(t, scorer.(*packer).Bind(&e.Snapshot))
			classOf, _ := e.Loads()
			byName, byLoad := map[string]float64{}, map[int32]float64{}
			for h := range e.Hosts() {
				score := scorer.Score(h)
				require.False(t, math.IsNaN(score) || math.IsInf(score, 0), "%s scores %v", h.Name, score)
				if other, seen := byLoad[classOf[h.Index]]; seen {
					require.Equal(t, other, score, "hosts of equal load")
				}
				byName[h.Name], byLoad[classOf[h.Index]] = score, score
			}
			return byName
		}
		hosts := slices.Repeat([]hoststate.Host{running(0, 0, 0)}, rapid.IntRange(2, 8).Draw(t, "hosts"))
		for i := range hosts {
			hosts[i].VCPUs.AllocationRatio = rapid.SampledFrom([]float64{1, 1, 4}).Draw(t, "ratio")
		}
		lived := hoststate.NewEditor(&hoststate.Cloud{}, hoststate.Settings{})
		for _, h := range rapid.Permutation(cloudOf(hosts...).Hosts).Draw(t, "order") {
			lived.Put(hoststate.HostUpdate{Host: h})
		}
		for i, req := range rapid.SliceOfN(anySize, 0, 30).Draw(t, "earlier") {
			scoresOn(lived, weigher, req)
			h := lived.At(rapid.IntRange(0, len(hosts)-1).Draw(t, "host"))
			usage := hoststate.Usage{InstanceID: strconv.Itoa(i), Resources: req.Resources}
			if lived.Take(h, usage); rapid.Bool().Draw(t, "leaves") {
				lived.Return(h, usage)
			}
		}
		if rapid.Bool().Draw(t, "a host is removed") {
			lived.Remove(lived.At(0).Name)
		}
		restarted, err := newPacking(Options{})
		require.NoError(t, err)
		req, reported := anySize.Draw(t, "request"), hoststate.NewEditor(lived.Export(), hoststate.Settings{})
		require.Equal(t, scoresOn(reported, restarted, req), scoresOn(lived, weigher, req))
	})
}

func TestPackingFillsAHoleOfTheRequestsSizeBeforeAnEmptyHost(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		vcpus := int64(1) << rapid.IntRange(0, 4).Draw(rt, "size")
		perVCPU := rapid.Int64Range(1, 4).Draw(rt, "GiB per vCPU")
		like := func(n int64) hoststate.Host { return running(int(n), n*vcpus, n*vcpus*perVCPU) }
		hosts := []hoststate.Host{like(0), like(32/vcpus - 1)}
		for _, n := range rapid.SliceOfN(rapid.Int64Range(0, 32/vcpus), 0, 6).Draw(rt, "others") {
			hosts = append(hosts, like(n))
		}
		got := scores(t, prepare(t, "PackingWeigher", Options{}, asking(vcpus, vcpus*perVCPU, 0)), cloudOf(hosts...))
		require.Greater(rt, got[1], got[0])
	})
}

func TestPackingKeepsRoomForAHighMemoryInstance(t *testing.T) {
	// Both hosts have room for 8 vCPUs with 64 GiB. Only the fuller would lose it to the request.
	fuller, other := running(2, 16, 32), running(2, 16, 32)
	fuller.MemoryMB.Total, other.MemoryMB.Total = 96<<10, 112<<10
	got := scores(t, prepare(t, "PackingWeigher", Options{}, asking(8, 16, 0)), cloudOf(fuller, other))
	assert.Greater(t, got[1]-got[0], highMemoryWeight/2)
}

func TestPackingDiscountsHolesAmongSmallInstances(t *testing.T) {
	// Each host has 16 vCPUs in use. A request for one breaks a hole of 8, or takes the odd one of 9.
	host := func(instances int, free int64) hoststate.Host {
		h := running(instances, 16, 64)
		h.VCPUs.Total, h.MemoryMB.Total = 16+free, (16+free)*4<<10
		return h
	}
	cloud := cloudOf(host(2, 8), host(2, 9), host(8, 8), host(8, 9), host(16, 8), host(16, 9), host(32, 8), host(32, 9))
	got := scores(t, prepare(t, "PackingWeigher", Options{}, asking(1, 4, 0)), cloud)
	amongEights, amongTwos, amongOnes, amongMore := got[1]-got[0], got[3]-got[2], got[5]-got[4], got[7]-got[6]

	require.Positive(t, amongOnes, "a hole always counts")
	assert.InDelta(t, 0.6/0.9, amongTwos/amongEights, 0.01, "the discount is 40% among 2 vCPUs, and 10% among 8")
	assert.InDelta(t, 0.2/0.9, amongOnes/amongEights, 0.01, "and 80% among 1")
	assert.InDelta(t, amongOnes, amongMore, 1e-9, "instances without vCPUs add nothing to it")
}
