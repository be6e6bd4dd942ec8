package decide

import (
	"maps"
	"slices"
	"sort"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
)

// counter fills a copy of one host after another.
type counter struct {
	*pass
	bisects, holdsPools bool
	// checks has the steps that apply, and failers those of them that can fail.
	checks, failers []*step
	// excluding has those that are not about room, and cannot fail.
	excluding []*step

	standard hoststate.Used
	others   bool
	// volume is the one that takes pool space, if a bisection has to count any.
	volume *packing.Need

	// host is the copy of base. members is how many of the job's group base has.
	base    *hoststate.Host
	host    hoststate.Host
	members int
	ids     []string
	pools   []hoststate.Pool
	poolRef []*hoststate.Pool
	// perPool is how often each pool takes the volume.
	perPool []int
}

func newCounter(p *pass) *counter {
	c := &counter{pass: p, bisects: p.CountsByBisection()}
	c.standard, c.others = hoststate.Standard(p.req.Resources)
	for i := range p.bound {
		st := &p.bound[i]
		_, canFail := st.check.(filters.Failer)
		switch {
		case !st.applies():
			continue
		case canFail:
			c.failers = append(c.failers, st)
		case Consumables[st.name] == "":
			c.excluding = append(c.excluding, st)
		}
		c.checks = append(c.checks, st)
	}
	if p.storage = p.planStorage(); c.bisects && p.applies(filters.Capacity) {
		if at := slices.IndexFunc(p.storage.volumes, func(v plannedVolume) bool { return v.isNew() && v.strict() }); at >= 0 {
			c.volume = p.storage.volumes[at].Need
		}
	}
	c.holdsPools = c.volume != nil || !c.bisects && len(p.storage.volumes) > 0
	return c
}

// obstacle returns what keeps the first instance off a host. A plugin that can fail is
// asked only as a boot would ask it.
func (c *counter) obstacle(h *hoststate.Host) (_ *step, excluded bool) {
	for _, st := range c.excluding {
		if st.refusal != nil || !st.check.Passes(h) && !st.check.Passes(c.emptied(h)) {
			return st, true
		}
	}
	st := firstRefusal(c.checks, h)
	return st, slices.Contains(c.failers, st)
}

// emptied returns a copy of a host with nothing on it.
func (c *counter) emptied(h *hoststate.Host) *hoststate.Host {
	c.host = *h
	c.host.VCPUs.Used, c.host.MemoryMB.Used, c.host.DiskGB.Used, c.host.Instances = 0, 0, 0, nil
	if c.others {
		c.host.Resources = maps.Clone(h.Resources)
		for class, r := range c.host.Resources {
			r.Used = 0
			c.host.Resources[class] = r
		}
	}
	return &c.host
}

func firstRefusal(steps []*step, h *hoststate.Host) *step {
	for _, st := range steps {
		if st.refusal != nil || !st.check.Passes(h) {
			return st
		}
	}
	return nil
}

func (c *counter) failure() *Error {
	for _, st := range c.failers {
		if err := st.check.(filters.Failer).Err(); err != nil {
			return pluginError(st.name, err)
		}
	}
	return c.ended()
}

// count takes a host that passes. It leaves c.host as it is with that many on it, and returns the step that then refuses it.
func (c *counter) count(h *hoststate.Host) (int, *step) {
	c.start(h)
	if !c.bisects {
		return c.oneByOne()
	}
	refusedWith := func(n int) *step {
		c.fill(n)
		c.fillPools(n)
		return firstRefusal(c.checks, &c.host)
	}
	// The guess is nearly always right, but the filters have the last word.
	passes, guess := 0, c.guess()
	if guess == 1 || refusedWith(guess-1) == nil {
		if st := refusedWith(guess); st != nil || guess == MaxPerHost {
			return guess, st
		}
		passes, guess = guess, MaxPerHost
	}
	n := passes + 1 + sort.Search(guess-passes-1, func(i int) bool { return refusedWith(passes+1+i) != nil })
	return n, refusedWith(n)
}

func (c *counter) start(h *hoststate.Host) {
	c.base, c.host, c.members = h, *h, c.req.GroupHosts[h.Index]
	if c.others {
		c.host.Resources = maps.Clone(h.Resources)
	}
	clear(c.ids) // The new instances have empty ids.
	c.ids = append(c.ids[:0], h.Instances...)
	if c.holdsPools {
		c.pools, c.poolRef = resized(c.pools, len(h.Pools)), resized(c.poolRef, len(h.Pools))
		for i, pool := range h.Pools {
			c.pools[i], c.poolRef[i] = *pool, &c.pools[i]
		}
		c.host.Pools = c.poolRef
	}
}

// guess is the count by the amounts alone, from 1 to MaxPerHost.
func (c *counter) guess() int {
	n := min(c.base.Unused().Holds(c.standard), MaxPerHost)
	if group := c.req.Group; group != nil && group.Policy == hoststate.AntiAffinity {
		n = min(n, int64(max(group.MaxServersPerHost, 1)-c.members))
	}
	if c.volume != nil {
		n = min(n, c.countPools())
	}
	return int(max(n, 1))
}

// countPools sets c.perPool, and returns its sum.
func (c *counter) countPools() (sum int64) {
	c.perPool = resized(c.perPool, len(c.pools))
	usable := c.volume.PoolsOf(&c.host)
	for i, pool := range c.poolRef {
		if c.perPool[i] = 0; !slices.Contains(usable, pool) || !c.volume.Suits(pool) {
			continue
		}
		full := func(n int) bool {
			pool.HeldGB = c.base.Pools[i].HeldGB + float64(n)*c.volume.SizeGB
			return !c.volume.FitsIn(pool)
		}
		n := int(max(0, min(c.volume.Room(pool).GB/c.volume.SizeGB, MaxPerHost)))
		if !full(n) || n > 0 && full(n-1) {
			n = sort.Search(MaxPerHost, full)
		}
		c.perPool[i], sum = n, sum+int64(n)
	}
	return sum
}

// fill counts n instances on the copy, but for their volumes, cells and devices.
func (c *counter) fill(n int) {
	h, base, times := &c.host, c.base, int64(n)
	h.VCPUs.Used = base.VCPUs.Used + times*c.standard.VCPUs
	h.MemoryMB.Used = base.MemoryMB.Used + times*c.standard.MemoryMB
	h.DiskGB.Used = base.DiskGB.Used + times*c.standard.DiskGB
	c.ids = slices.Grow(c.ids, n)
	h.Instances = c.ids[:len(base.Instances)+n]
	if c.others {
		for class, amount := range c.req.Resources {
			if r, has := base.Resources[class]; has {
				r.Used += times * amount
				h.Resources[class] = r
			}
		}
	}
	if c.req.Group != nil {
		c.req.GroupHosts[h.Index] = c.members + n
	}
}

// fillPools fills one pool after another, since with one volume each the order does not matter.
func (c *counter) fillPools(n int) {
	for i, fits := range c.perPool {
		c.pools[i].HeldGB = c.base.Pools[i].HeldGB + float64(min(n, fits))*c.volume.SizeGB
		n -= min(n, fits)
	}
}

// oneByOne gives each instance the cells, devices and pools that its claim would hold.
func (c *counter) oneByOne() (int, *step) {
	for n := 1; ; n++ {
		c.host.Topology = c.host.Topology.With(c.HoldingOn(&c.host).Topology)
		if c.holdsPools {
			holds, _ := c.storage.holdsOn(&c.host)
			for _, hold := range holds {
				pool := &c.pools[slices.IndexFunc(c.poolRef, func(p *hoststate.Pool) bool { return p.Name == hold.Pool })]
				pool.HeldGB, pool.HeldDataGB = pool.HeldGB+hold.SizeGB, pool.HeldDataGB+hold.DataGB
			}
		}
		c.fill(n)
		if st := firstRefusal(c.checks, &c.host); st != nil || n == MaxPerHost || c.ctx.Err() != nil {
			return n, st
		}
	}
}
