package decide

import (
	"slices"
	"sort"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
)

// poolFiller counts the volumes of many instances in copies of a host's pools.
type poolFiller struct {
	storage *storagePlan
	// needs has the volumes that take room, if some filter may mind. each is their sum for one instance.
	needs []*packing.Need
	each  packing.Space
	// predictable says that all of needs are sure to be put on the host, and that only CapacityFilter looks at pools.
	predictable bool

	// choosing says that on this host it matters which pool each volume gets, so choose counts them, and not fill.
	choosing bool
	// guess is about how many instances the pools take.
	guess  int64
	base   []*hoststate.Pool
	copies []hoststate.Pool
	refs   []*hoststate.Pool
	// perPool is how many instances fill puts in each pool.
	perPool []int
}

func newPoolFiller(p *pass) poolFiller {
	f := poolFiller{storage: &p.storage, predictable: !p.AsksPlugins()}
	if f.predictable && !p.applies(filters.Capacity) {
		return f
	}
	for _, v := range p.storage.volumes {
		if v.bestEffort() || v.strict() && v.isNew() {
			f.needs, f.each = append(f.needs, v.Need), f.each.Plus(v.Space())
			f.predictable = f.predictable && v.strict()
		}
	}
	return f
}

// start gives a copy of a host its own pools.
func (f *poolFiller) start(h *hoststate.Host) {
	f.guess, f.perPool = MaxPerHost, f.perPool[:0]
	if f.needs == nil {
		return
	}
	f.base, f.copies, f.refs = h.Pools, resized(f.copies, len(h.Pools)), resized(f.refs, len(h.Pools))
	for i, pool := range h.Pools {
		f.copies[i], f.refs[i] = *pool, &f.copies[i]
	}
	h.Pools = f.refs
	switch f.choosing = false; {
	case f.predictable && len(h.Pools) == 1:
		f.perPool, f.guess = append(f.perPool, MaxPerHost), int64(f.estimate(0))
	case f.predictable && len(f.needs) == 1:
		f.measure(h)
	default:
		f.choosing = true
	}
}

func (f *poolFiller) estimate(pool int) int {
	room := f.needs[0].Room(f.base[pool])
	if room.Kind != hoststate.CapacityKnown || f.each.GB <= 0 {
		return MaxPerHost
	}
	return int(max(0, min(room.GB/f.each.GB, MaxPerHost)))
}

// measure finds how often each pool takes the one volume. In which order they fill does not matter.
func (f *poolFiller) measure(h *hoststate.Host) {
	volume := f.needs[0]
	usable := volume.PoolsOf(h)
	f.guess = 0
	for i, pool := range f.refs {
		full := func(n int) bool { f.hold(i, n); return !volume.FitsIn(pool) }
		n := 0
		if slices.Contains(usable, pool) && volume.Suits(pool) {
			if n = f.estimate(i); !full(n) || n > 0 && full(n-1) {
				n = sort.Search(MaxPerHost, full)
			}
		}
		f.perPool, f.guess = append(f.perPool, n), f.guess+int64(n)
	}
}

func (f *poolFiller) hold(pool, n int) {
	f.copies[pool].HeldGB = f.base[pool].HeldGB + float64(n)*f.each.GB
	f.copies[pool].HeldDataGB = f.base[pool].HeldDataGB + float64(n)*f.each.DataGB
}

// fill counts n instances in all, in one pool after another.
func (f *poolFiller) fill(n int) {
	for i, fits := range f.perPool {
		f.hold(i, min(n, fits))
		n -= min(n, fits)
	}
}

// choose counts one more instance, in the pools that its claim would hold.
func (f *poolFiller) choose(h *hoststate.Host) {
	holds, _ := f.storage.holdsOn(h)
	for _, hold := range holds {
		pool := f.refs[slices.IndexFunc(f.refs, func(p *hoststate.Pool) bool { return p.Name == hold.Pool })]
		pool.HeldGB, pool.HeldDataGB = pool.HeldGB+hold.SizeGB, pool.HeldDataGB+hold.DataGB
	}
}
