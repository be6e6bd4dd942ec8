package decide

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
)

// ranked is a weighed host.
type ranked struct {
	index  int
	weight float64
}

// compare puts the heavier host first, and of equal ones that whose name is first.
func (p *pass) compare(a, b ranked) int {
	switch {
	case a.index == b.index:
		return 0
	case a.weight > b.weight, a.weight == b.weight && p.snapshot.Before(a.index, b.index):
		return -1
	}
	return 1
}

// best returns the n first hosts, in order.
func (p *pass) best(n int) []ranked {
	if n > 64 {
		all := make([]ranked, len(p.indexes))
		for i, index := range p.indexes {
			all[i] = ranked{int(index), p.weights[i]}
		}
		slices.SortFunc(all, p.compare)
		return all[:min(n, len(all))]
	}
	return p.improve(nil, n, 0)
}

// improve merges into top, the n first hosts so far, those of p.indexes from a position on.
func (p *pass) improve(top []ranked, n, from int) []ranked {
	top = slices.Grow(top, n+1-len(top))
	last, indexes := ranked{weight: math.Inf(-1)}, p.indexes[from:]
	for i, weight := range p.weights[from:] {
		if weight < last.weight {
			continue
		}
		host := ranked{int(indexes[i]), weight}
		if len(top) == n {
			if last = top[n-1]; weight == last.weight && p.snapshot.Before(last.index, host.index) {
				continue
			}
		}
		at := len(top)
		for at > 0 && p.compare(host, top[at-1]) < 0 {
			at--
		}
		if at < n {
			top = slices.Insert(top, at, host)
			top = top[:min(len(top), n)]
		}
	}
	return top
}

// choose returns the chosen host, followed by its alternates.
func (p *pass) choose() []ranked {
	if p.top != nil {
		return p.top
	}
	attempts, subset := max(p.chain.MaxAttempts, 1), max(p.chain.HostSubsetSize, 1)
	if p.chain.ShuffleBest {
		heaviest, ties := slices.Max(p.weights), 0
		for _, weight := range p.weights {
			if weight == heaviest {
				ties++
			}
		}
		subset = max(subset, ties)
	}
	top := p.best(max(attempts, subset))
	if subset = min(subset, len(top)); subset > 1 {
		at := p.random(top[0]).IntN(subset)
		chosen := top[at]
		copy(top[1:], top[:at])
		top[0] = chosen
	}
	return top[:min(attempts, len(top))]
}

// random is seeded by the inputs alone, so that equal inputs give equal answers,
// and yet it differs between instances and after each claim.
func (p *pass) random(best ranked) *rand.Rand {
	seed := fnv.New64a()
	if len(p.ask.InstanceIDs) > 0 {
		fmt.Fprint(seed, p.req.InstanceID)
	}
	fmt.Fprint(seed, p.snapshot.At(best.index).Name)
	var instances uint64
	for _, index := range p.indexes {
		instances += uint64(len(p.snapshot.At(int(index)).Instances))
	}
	return rand.New(rand.NewPCG(seed.Sum64(), instances))
}
