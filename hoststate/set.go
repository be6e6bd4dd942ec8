package hoststate

import (
	"iter"
	"math/bits"
	"slices"
)

// Set is a set of the hosts of one [Snapshot], by Host.Index.
type Set struct {
	words []uint64
}

// Len returns the number of hosts in the set.
func (s *Set) Len() int {
	n := 0
	for _, word := range s.words {
		n += bits.OnesCount64(word)
	}
	return n
}

// Has reports whether the host is in the set.
func (s *Set) Has(index int) bool {
	return index>>6 < len(s.words) && s.words[index>>6]&(1<<(index&63)) != 0
}

// Add puts a host in the set.
func (s *Set) Add(index int) {
	for index>>6 >= len(s.words) {
		s.words = append(s.words, 0)
	}
	s.words[index>>6] |= 1 << (index & 63)
}

// Remove takes a host out of the set. It may be called while ranging over All.
func (s *Set) Remove(index int) {
	if index>>6 < len(s.words) {
		s.words[index>>6] &^= 1 << (index & 63)
	}
}

// Clear empties the set.
func (s *Set) Clear() { clear(s.words) }

// CopyFrom makes the set equal to other.
func (s *Set) CopyFrom(other *Set) { s.words = append(s.words[:0], other.words...) }

// Intersect removes the hosts that are not in other.
func (s *Set) Intersect(other *Set) {
	shared := min(len(s.words), len(other.words))
	for i, word := range other.words[:shared] {
		s.words[i] &= word
	}
	clear(s.words[shared:])
}

// Subtract removes the hosts that are in other.
func (s *Set) Subtract(other *Set) {
	for i, word := range other.words[:min(len(s.words), len(other.words))] {
		s.words[i] &^= word
	}
}

// KeepOnly removes every host but the given ones.
func (s *Set) KeepOnly(indexes []int) {
	kept := slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return !s.Has(i) })
	s.Clear()
	for _, index := range kept {
		s.Add(index)
	}
}

// All yields the indexes in the set in ascending order.
func (s *Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s.words {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 | bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// KeepAtLeast removes the hosts whose value in a Snapshot's column is below least.
func (s *Set) KeepAtLeast(column []float64, least float64) {
	for i, word := range s.words {
		if word != 0 {
			s.words[i] = word & atLeast((*[64]float64)(column[i<<6:]), least)
		}
	}
}

// KeepBelow removes the hosts whose value in a Snapshot's column is limit or more.
func (s *Set) KeepBelow(column []float64, limit float64) {
	for i, word := range s.words {
		if word != 0 {
			s.words[i] = word &^ atLeast((*[64]float64)(column[i<<6:]), limit)
		}
	}
}

// atLeast has no branch on the data, which a processor could not predict.
func atLeast(values *[64]float64, least float64) uint64 {
	var mask uint64
	for i := 56; i >= 0; i -= 8 {
		v := (*[8]float64)(values[i:])
		mask = mask<<8 |
			bit(v[0] >= least) | bit(v[1] >= least)<<1 | bit(v[2] >= least)<<2 | bit(v[3] >= least)<<3 |
			bit(v[4] >= least)<<4 | bit(v[5] >= least)<<5 | bit(v[6] >= least)<<6 | bit(v[7] >= least)<<7
	}
	return mask
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
