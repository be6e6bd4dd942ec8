package decide

import (
	"runtime"
	"slices"

	"github.com/berth/berth/hoststate"
)

// scratch is the memory of a pass that the next can use again.
type scratch struct {
	// current is the pass that uses it now.
	current pass
	// bound is job.steps as they apply to this snapshot.
	bound []step
	terms []term
	// counts has the stages so far.
	counts []FilterCount
	// candidates is what the request allows; left is what still passes.
	candidates, left hoststate.Set
	// indexes lists left for weighing, and weights has a weight for each.
	indexes []int32
	weights []float64
	scores  [][]float64
	byLoad  []loadScore
	limit   scoreBound
}

// scratches are kept for reuse. Unlike a sync.Pool this keeps them through
// a quiet spell: in a large cloud, fresh memory costs more than the pass does.
var scratches = make(chan *scratch, runtime.GOMAXPROCS(0))

func getScratch() *scratch {
	select {
	case memory := <-scratches:
		return memory
	default:
		return new(scratch)
	}
}

func (memory *scratch) release() {
	// These would keep a replaced snapshot alive.
	memory.current, memory.limit.classOf = pass{}, nil
	clear(memory.bound[:cap(memory.bound)])
	clear(memory.terms[:cap(memory.terms)])
	select {
	case scratches <- memory:
	default:
	}
}

// Preallocate spares the first request on a snapshot the cost of mapping memory.
func Preallocate(snapshot *hoststate.Snapshot) {
	memory, hosts := getScratch(), slots(snapshot)
	defer memory.release()
	memory.indexes, memory.weights = resized(memory.indexes, hosts), resized(memory.weights, hosts)
	clear(memory.indexes)
	clear(memory.weights)
	clear(memory.scoresFor(0, hosts))
}

// scoresFor returns the nth list of scores, with any contents.
func (memory *scratch) scoresFor(nth, hosts int) []float64 {
	for len(memory.scores) <= nth {
		memory.scores = append(memory.scores, nil)
	}
	memory.scores[nth] = resized(memory.scores[nth], hosts)
	return memory.scores[nth]
}

func resized[T any](list []T, size int) []T { return slices.Grow(list[:0], size)[:size] }
