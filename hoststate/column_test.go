package hoststate

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAColumnsIndexesAgreeWithItsValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Snapshot
		c := &s.columns[RoomMemoryMB]
		whole := rapid.OneOf(rapid.Int64Range(-3, 9), rapid.Int64Range(0, 1<<20), rapid.Int64())
		var hosts []int
		for range rapid.IntRange(1, 60).Draw(t, "changes") {
			index := rapid.OneOf(rapid.IntRange(0, 2), rapid.IntRange(0, 190), rapid.IntRange(1000, 1100)).Draw(t, "host")
			for index >= len(c.values) {
				c.grow()
			}
			c.set(index, float64(whole.Draw(t, "value")), true)
			if rapid.Bool().Draw(t, "chosen") {
				hosts = append(hosts, index)
			}
		}
		for block, extent := range s.Extents(RoomMemoryMB) {
			values := c.values[block*64:][:64]
			require.Equal(t, []float64{slices.Min(values), slices.Max(values)}, []float64{extent.Low, extent.High})
		}
		least := float64(whole.Draw(t, "least")) + rapid.SampledFrom([]float64{0, 0.5}).Draw(t, "fraction")
		low, high, enough := math.Inf(1), math.Inf(-1), []int(nil)
		set := setOf(hosts)
		for index := range set.All() {
			if low, high = min(low, c.values[index]), max(high, c.values[index]); c.values[index] >= least {
				enough = append(enough, index)
			}
		}
		require.Equal(t, []float64{low, high}, []float64{s.Lowest(RoomMemoryMB, set), s.Highest(RoomMemoryMB, set)})
		s.KeepAtLeast(set, RoomMemoryMB, least)
		require.Equal(t, enough, slices.Collect(set.All()))
	})
}
