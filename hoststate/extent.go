package hoststate

import (
	"math"
	"math/bits"
)

// Extent bounds a column's values within one block of a [Set].
type Extent struct {
	Low, High float64
	// atLow and atHigh have the hosts whose value is that bound.
	atLow, atHigh uint64
}

// update follows a change to one value. It reads the others only if that alone was at a bound.
func (e *Extent) update(values *[64]float64, changed int) {
	e.atLow, e.atHigh = e.atLow&^(1<<changed), e.atHigh&^(1<<changed)
	if e.include(values[changed], 1<<changed); e.atLow != 0 && e.atHigh != 0 {
		return
	}
	found := Extent{Low: values[0], High: values[0]}
	for i, value := range values {
		found.include(value, 1<<i)
	}
	*e = found
}

func (e *Extent) include(value float64, host uint64) {
	if value <= e.Low {
		if value < e.Low {
			e.Low, e.atLow = value, 0
		}
		e.atLow |= host
	}
	if value >= e.High {
		if value > e.High {
			e.High, e.atHigh = value, 0
		}
		e.atHigh |= host
	}
}

// Extents returns a column's extent in each block. The caller must not change them.
func (s *Snapshot) Extents(c Column) []Extent { return s.columns[c].extents }

// Highest returns the largest of a column's values among some hosts, or -Inf for none.
func (s *Snapshot) Highest(c Column, set *Set) float64 {
	best, column := math.Inf(-1), &s.columns[c]
	for i, word := range set.words {
		if e := &column.extents[i]; word != 0 && e.High > best {
			if word&e.atHigh != 0 {
				best = e.High
			} else {
				best = column.furthest(i, word, 1, best)
			}
		}
	}
	return best
}

// Lowest returns the smallest of a column's values among some hosts, or +Inf for none.
func (s *Snapshot) Lowest(c Column, set *Set) float64 {
	best, column := math.Inf(1), &s.columns[c]
	for i, word := range set.words {
		if e := &column.extents[i]; word != 0 && e.Low < best {
			if word&e.atLow != 0 {
				best = e.Low
			} else {
				best = -column.furthest(i, word, -1, -best)
			}
		}
	}
	return best
}

// furthest raises best to the largest product of sign and the value of one of a block's hosts.
func (c *column) furthest(block int, hosts uint64, sign, best float64) float64 {
	for ; hosts != 0; hosts &= hosts - 1 {
		if value := sign * c.values[block<<6|bits.TrailingZeros64(hosts)]; value > best {
			best = value
		}
	}
	return best
}
