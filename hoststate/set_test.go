package hoststate

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func setOf(indexes []int) *Set {
	var s Set
	for _, index := range indexes {
		s.Add(index)
	}
	return &s
}

func TestSetAgreesWithAList(t *testing.T) {
	const size = 192
	rapid.Check(t, func(t *rapid.T) {
		indexes := rapid.SliceOfN(rapid.IntRange(0, size-1), 0, 150)
		a, b := indexes.Draw(t, "a"), indexes.Draw(t, "b")
		numbers := rapid.SampledFrom([]float64{math.Inf(-1), -2, -1, math.Copysign(0, -1), 0, 0.5, 1, 2, 1e300, math.Inf(1)})
		column, bound := rapid.SliceOfN(numbers, size, size).Draw(t, "column"), numbers.Draw(t, "bound")
		check := func(change func(*Set), stays func(int) bool) {
			s := setOf(b)
			s.CopyFrom(setOf(a))
			change(s)
			var want []int
			for i := range size + 64 {
				member := slices.Contains(a, i) && stays(i)
				require.Equal(t, member, s.Has(i))
				if member {
					want = append(want, i)
				}
			}
			require.Equal(t, want, slices.Collect(s.All()))
			require.Equal(t, len(want), s.Len())
		}
		inB := func(i int) bool { return slices.Contains(b, i) }
		check(func(s *Set) { s.Intersect(setOf(b)) }, inB)
		check(func(s *Set) { s.KeepOnly(b) }, inB)
		check(func(s *Set) { s.Subtract(setOf(b)) }, func(i int) bool { return !inB(i) })
		check(func(s *Set) { s.Remove(64) }, func(i int) bool { return i != 64 })
		check(func(s *Set) { s.KeepAtLeast(column, bound) }, func(i int) bool { return column[i] >= bound })
		check(func(s *Set) { s.KeepBelow(column, bound) }, func(i int) bool { return column[i] < bound })
		check((*Set).Clear, func(int) bool { return false })
	})
}
