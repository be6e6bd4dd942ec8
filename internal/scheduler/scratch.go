package scheduler

import (
	"runtime"
	"slices"

	"github.com/berth/berth/hoststate"
)

// scratch is the memory of a pass that the next can use again.
type scratch struct {
	// bound is job.steps as they apply to this snapshot.
	bound []step
	terms []term
	// candidates is what the request allows; left is what still passes.
	candidates, left hoststate.Set
	// indexes lists left for weighing, and weights has a weight for each.
	indexes    []int32
	weights    []float64
	scores     [][]float64
	byLoad     []loadScore
	scoreBound scoreBound
}

// scratchPool keeps scratches for reuse. Unlike a sync.Pool it keeps them through
// a quiet spell: in a large cloud, fresh memory costs more than the pass does.
type scratchPool chan *scratch

func newScratchPool() scratchPool { return make(scratchPool, runtime.GOMAXPROCS(0)) }

func (pool scratchPool) get() *scratch {
	select {
	case memory := <-pool:
		return memory
	default:
		return new(scratch)
	}
}

func (pool scratchPool) put(memory *scratch) {
	// These would keep a replaced snapshot alive.
	memory.scoreBound.classOf = nil
	clear(memory.bound[:cap(memory.bound)])
	clear(memory.terms[:cap(memory.terms)])
	select {
	case pool <- memory:
	default:
	}
}

// reserve has one scratch ready for a cloud of that many hosts.
func (pool scratchPool) reserve(hosts int) {
	memory := pool.get()
	defer pool.put(memory)
	memory.indexes, memory.weights = resized(memory.indexes, hosts), resized(memory.weights, hosts)
	clear(memory.indexes)
	clear(memory.weights)
	clear(memory.scoresFor(0, hosts))
}

// scoresFor returns the nth list of scores, with any contents.
func (s *scratch) scoresFor(nth, hosts int) []float64 {
	for len(s.scores) <= nth {
		s.scores = append(s.scores, nil)
	}
	s.scores[nth] = resized(s.scores[nth], hosts)
	return s.scores[nth]
}

func resized[T any](list []T, size int) []T { return slices.Grow(list[:0], size)[:size] }
