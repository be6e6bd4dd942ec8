package hoststate

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Set is a set of the hosts of one [Snapshot], by Host.Index. Each 64 indexes in a row are a block.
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

// Blocks returns how many blocks the set spans.
func (s *Set) Blocks() int { return len(s.words) }

// Block returns the set's hosts in one block. Bit i stands for the index 64*block + i.
func (s *Set) Block(block int) uint64 { return s.words[block] }

// AppendTo appends to indexes those in the set, in ascending order.
func (s *Set) AppendTo(indexes []int32) []int32 {
	for i, word := range s.words {
		for ; word != 0; word &= word - 1 {
			indexes = append(indexes, int32(i<<6|bits.TrailingZeros64(word)))
		}
	}
	return indexes
}

// KeepAtLeast removes the hosts whose value in a Snapshot's column is below
// least. A column holds no NaN.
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

// atLeast returns a bit for each value. It has no branch on the data, which a
// processor could not predict.
func atLeast(values *[64]float64, least float64) (mask uint64) {
	if !(least > 0) {
		for i, value := range values {
			if value >= least {
				mask |= 1 << i
			}
		}
		return mask
	}
	// Against a positive bound, floats compare as their bits do once the sign is
	// flipped. The borrow of each comparison is then added straight into the mask.
	const sign = 1 << 63
	bound := math.Float64bits(least) ^ sign
	shiftIn := func(below uint64, value float64) uint64 {
		_, borrow := bits.Sub64(math.Float64bits(value)^sign, bound, 0)
		below, _ = bits.Add64(below, below, borrow)
		return below
	}
	for i := 56; i >= 0; i -= 8 {
		v := (*[8]float64)(values[i:])
		mask = shiftIn(shiftIn(shiftIn(shiftIn(mask, v[7]), v[6]), v[5]), v[4])
		mask = shiftIn(shiftIn(shiftIn(shiftIn(mask, v[3]), v[2]), v[1]), v[0])
	}
	return ^mask
}
