package packing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
)

func fitsByTryingAll(rooms, sizes []int) bool {
	if len(sizes) == 0 {
		return true
	}
	for i := range rooms {
		rooms[i] -= sizes[0]
		fits := rooms[i] >= 0 && fitsByTryingAll(rooms, sizes[1:])
		rooms[i] += sizes[0]
		if fits {
			return true
		}
	}
	return false
}

func hostWith(rooms ...int) *hoststate.Host {
	h := &hoststate.Host{}
	for _, gb := range rooms {
		h.Pools = append(h.Pools, &hoststate.Pool{Total: hoststate.GB(float64(gb)), Free: hoststate.GB(float64(gb))})
	}
	return h
}

func needsOf(sizes ...int) (needs []*Need) {
	for _, gb := range sizes {
		needs = append(needs, &Need{SizeGB: float64(gb)})
	}
	return needs
}

func TestAssignFindsAPackingWheneverThereIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rooms := rapid.SliceOfN(rapid.IntRange(20, 60), 1, 4).Draw(t, "rooms")
		sizes := rapid.SliceOfN(rapid.IntRange(5, 35), 1, 7).Draw(t, "sizes")
		h, needs := hostWith(rooms...), needsOf(sizes...)
		require.Equal(t, fitsByTryingAll(rooms, sizes), Fits(h, needs))
		taken := map[*hoststate.Pool]float64{}
		for i, pool := range Assign(h, needs) {
			taken[pool] += needs[i].SizeGB
			require.LessOrEqual(t, taken[pool], pool.Free.GB)
		}
	})
}

func TestWhyNot(t *testing.T) {
	assert.Equal(t, "has no local storage pool", WhyNot(hostWith(), needsOf(1)))
	assert.Equal(t, "needs 80 GB in one pool, the largest room is 70 GB", WhyNot(hostWith(70, 50), needsOf(80)))
	assert.Equal(t, "volumes of 40 GB + 40 GB + 40 GB do not fit together in pools with room for 70 GB, 50 GB",
		WhyNot(hostWith(70, 50), needsOf(40, 40, 40)))
}

func TestAnUnfinishedCopyIsNotChargedAgain(t *testing.T) {
	h, needs := hostWith(30), needsOf(80, 30)
	h.Pools[0].Name = "a@longhorn#1"
	assert.False(t, Fits(h, needs))
	needs[0].unfinished = []string{"a@longhorn#1"}
	assert.True(t, Fits(h, needs))
	assert.Len(t, Assign(h, needs), 2)
}

func TestALimitOnOneVolumeIsNoLimitOnTheirSum(t *testing.T) {
	h := hostWith(100)
	h.Pools[0].Limits = &hoststate.PoolLimits{PromiseGB: 100, MaxVolumeGB: 40}
	assert.False(t, Fits(h, needsOf(41)))
	assert.True(t, Fits(h, needsOf(40, 40)))
	assert.False(t, Fits(h, needsOf(40, 40, 40)))
}
