package packing

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// Space is the size of some volumes, and how much of that is data to be copied in.
type Space struct{ GB, DataGB float64 }

// Plus returns the sum.
func (s Space) Plus(other Space) Space { return Space{s.GB + other.GB, s.DataGB + other.DataGB} }

// Space is what the volume takes in a pool that does not count it yet.
func (n *Need) Space() Space { return Space{n.SizeGB, n.dataGB} }

// FitsBeside reports whether the volumes are sure to fit, and to leave the room of others that may
// come, in whatever order all of them pick their pools. So each needs a pool that would take them all.
func FitsBeside(h *hoststate.Host, needs []*Need, others Space) bool {
	for _, need := range needs {
		others = others.Plus(need.Space())
	}
	for _, need := range needs {
		if !slices.ContainsFunc(need.PoolsOf(h), func(pool *hoststate.Pool) bool {
			return need.fitsAmong(pool, others) && need.Suits(pool)
		}) {
			return false
		}
	}
	return true
}

// fitsAmong is FitsIn once the rest of some space, which includes the volume's own, is taken.
func (n *Need) fitsAmong(pool *hoststate.Pool, all Space) bool {
	if all.DataGB == n.dataGB && n.Room(pool).GB >= all.GB { // This spares most pools the copy.
		return true
	}
	trial := *pool
	trial.HeldGB += all.GB - n.SizeGB
	trial.HeldDataGB += all.DataGB - n.dataGB
	return n.FitsIn(&trial)
}
