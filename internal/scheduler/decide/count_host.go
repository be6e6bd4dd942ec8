package decide

import (
	"maps"
	"slices"
	"sort"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/topology"
)

// counter fills a copy of one host after another.
type counter struct {
	*pass
	// checks has the steps that apply, and failers those of them that can fail.
	checks, failers []*step
	// excluding has those that are not about room, and cannot fail.
	excluding []*step
	// Each check is in one of these. For bisected it is enough to know how many instances a host has. stepwise
	// are asked after each instance, forPools too where pools are chosen for each, and forCells only for
	// the first, and once cells or devices have run out.
	bisected, stepwise, forPools, forCells []*step
	// readsLoad says that some of stepwise need the host's usage.
	readsLoad bool

	standard hoststate.Used
	// others has the amounts of the other classes.
	others []classAmount
	// cells is nil for a request without NUMA cells and devices.
	cells *topology.Filler
	pools poolFiller

	// host is the copy of base. members is how many of the job's group base has.
	base      *hoststate.Host
	host      hoststate.Host
	resources map[string]hoststate.Resource
	members   int
	ids       []string
}

type classAmount struct {
	class  string
	amount int64
}

func newCounter(p *pass) *counter {
	c := &counter{pass: p, resources: map[string]hoststate.Resource{}, pools: newPoolFiller(p)}
	c.standard, _ = hoststate.Standard(p.req.Resources)
	for _, class := range hoststate.OtherClasses(p.req.Resources) {
		c.others = append(c.others, classAmount{class, p.req.Resources[class]})
	}
	if !p.req.Topology.Empty() {
		c.cells = topology.NewFiller(p.req.Topology, p.chain.Topology)
	}
	for i := range p.bound {
		if st := &p.bound[i]; st.applies() {
			c.addCheck(st)
		}
	}
	return c
}

func (c *counter) addCheck(st *step) {
	c.checks = append(c.checks, st)
	if _, canFail := st.check.(filters.Failer); canFail {
		c.failers = append(c.failers, st)
	} else if Consumables[st.name] == "" {
		c.excluding = append(c.excluding, st)
	}
	switch {
	case st.name == filters.Capacity:
		c.forPools = append(c.forPools, st)
	case st.name == filters.NUMATopology,
		st.name == filters.PCIPassthrough && c.cells != nil && len(c.req.Topology.PCI) == 1:
		c.forCells = append(c.forCells, st)
	case st.name == filters.PCIPassthrough:
		c.stepwise = append(c.stepwise, st)
	case st.monotonic():
		c.bisected = append(c.bisected, st)
	default:
		c.stepwise, c.readsLoad = append(c.stepwise, st), true
	}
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
	if c.others != nil {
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

// count takes a host that passes, unless for its cells and devices. It leaves c.host
// as it is with that many on it, and returns the step that then refuses it.
func (c *counter) count(h *hoststate.Host) (int, *step) {
	c.start(h)
	n, refuser := c.bisect()
	if c.cells != nil || c.stepwise != nil || c.pools.choosing {
		n, refuser = c.oneByOne(n, refuser)
		c.fill(n)
	} else if c.forPools == nil {
		return n, refuser
	}
	for _, st := range c.checks { // One that is earlier in the chain may refuse it too.
		if st == refuser || !st.check.Passes(&c.host) {
			return n, st
		}
	}
	return n, nil
}

// bisect counts by the checks that need no instance to be placed.
func (c *counter) bisect() (int, *step) {
	refusedWith := func(n int) *step {
		c.fill(n)
		if st := firstRefusal(c.bisected, &c.host); st != nil || c.pools.choosing {
			return st
		}
		return firstRefusal(c.forPools, &c.host)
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
	if c.others != nil {
		clear(c.resources)
		maps.Copy(c.resources, h.Resources)
		c.host.Resources = c.resources
	}
	clear(c.ids) // The new instances have empty ids.
	c.ids = append(c.ids[:0], h.Instances...)
	c.pools.start(&c.host)
}

// guess is the count by the amounts alone, from 1 to MaxPerHost.
func (c *counter) guess() int {
	n := min(c.base.Unused().Holds(c.standard), c.pools.guess, MaxPerHost)
	for _, other := range c.others {
		if r := c.base.Resources[other.class]; other.amount > 0 {
			n = min(n, (r.Capacity()-r.Used)/other.amount)
		}
	}
	if group := c.req.Group; group != nil && group.Policy == hoststate.AntiAffinity {
		n = min(n, int64(max(group.MaxServersPerHost, 1)-c.members))
	}
	return int(max(n, 1))
}

// fill counts n instances on the copy, but for their cells and devices, and pools that have to be chosen.
func (c *counter) fill(n int) {
	h, base, times := &c.host, c.base, int64(n)
	h.VCPUs.Used = base.VCPUs.Used + times*c.standard.VCPUs
	h.MemoryMB.Used = base.MemoryMB.Used + times*c.standard.MemoryMB
	h.DiskGB.Used = base.DiskGB.Used + times*c.standard.DiskGB
	c.ids = slices.Grow(c.ids, n)
	h.Instances = c.ids[:len(base.Instances)+n]
	for _, other := range c.others {
		if r, has := base.Resources[other.class]; has {
			r.Used += times * other.amount
			h.Resources[other.class] = r
		}
	}
	if c.req.Group != nil {
		c.req.GroupHosts[h.Index] = c.members + n
	}
	c.pools.fill(n)
}

// oneByOne gives instances the cells, devices and pools that their claims would hold. last refuses the one after most.
func (c *counter) oneByOne(most int, last *step) (int, *step) {
	hasCells := c.cells == nil || c.cells.Start(&c.host)
	for n, added := 0, 1; n < most; n += added {
		if st := c.refusalOfNext(n, hasCells); st != nil || n%64 == 63 && c.ctx.Err() != nil {
			return n, st
		}
		if c.pools.choosing {
			c.pools.choose(&c.host)
		}
		if c.cells != nil && (c.stepwise != nil || c.pools.choosing) {
			added, hasCells = c.cells.Add(1)
		} else if c.cells != nil {
			added, hasCells = c.cells.Add(most - n)
		}
	}
	return most, last
}

// refusalOfNext asks the checks that bisect has left out about a copy with n instances.
func (c *counter) refusalOfNext(n int, hasCells bool) (st *step) {
	if c.readsLoad {
		c.fill(n)
	}
	if n == 0 || !hasCells {
		st = c.refusalOfCells(hasCells)
	}
	if st == nil && c.pools.choosing {
		st = firstRefusal(c.forPools, &c.host)
	}
	if st == nil {
		st = firstRefusal(c.stepwise, &c.host)
	}
	return st
}

// refusalOfCells asks forCells, but does not have them repeat the search that c.cells has just made.
func (c *counter) refusalOfCells(found bool) *step {
	want := c.req.Topology
	for _, st := range c.forCells {
		check, own := st.check.(interface{ PassesIfFits(*hoststate.Host) bool })
		// The PCI filter disregards cells, and either is lenient with several requests for devices.
		sameSearch := own && len(want.PCI) <= 1 && (st.name == filters.NUMATopology || len(want.Cells) == 0)
		var passes bool
		switch {
		case own && found:
			passes = check.PassesIfFits(&c.host)
		case !sameSearch:
			passes = st.refusal == nil && st.check.Passes(&c.host)
		}
		if !passes {
			return st
		}
	}
	return nil
}
