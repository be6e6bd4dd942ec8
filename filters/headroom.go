package filters

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth/berth/hoststate"
)

// newHeadroom keeps new instances out of the room that a failure would need. For each failure domain it
// packs the instances onto the other hosts of the zone, and reserves on each host the most that any
// one failure would put there. A move may use that room.
func newHeadroom(options Options) (Filter, error) {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		asked, _ := hoststate.Standard(req.Resources)
		if req.Move || asked == (hoststate.Used{}) {
			return nil, nil
		}
		return &headroomCheck{asked: asked, key: cmp.Or(options.FailureDomain, hoststate.DomainHost)}, nil
	}, nil
}

type headroomCheck struct {
	asked hoststate.Used
	key   string
	// hosts is by Host.Index.
	hosts []evacuationTarget
}

// evacuationTarget is a host as a place to evacuate to.
type evacuationTarget struct {
	domain *failureDomain
	// free is all its room, and most the limit for one instance.
	free, most hoststate.Used
	// taken is what the failure that is being packed puts on it, and reserved the most of that so far.
	taken, reserved hoststate.Used
}

// failureDomain is the hosts of one region that fail together.
type failureDomain struct {
	name   string
	region *region
	sizes  hoststate.Sizes
	// judged says that hasRoom has been worked out: whether the domain could still be evacuated with the new instance.
	judged, hasRoom bool
}

func (c *headroomCheck) Bind(s *hoststate.Snapshot) error {
	type place struct{ region, domain string }
	c.hosts = make([]evacuationTarget, s.All().Blocks()*64)
	regions, shared := map[string]*region{}, map[place]*failureDomain{}
	for h := range s.Hosts() {
		at := place{region: h.Zones[0]}
		if c.key == hoststate.DomainZone {
			at.region = ""
		}
		if regions[at.region] == nil {
			regions[at.region] = &region{fitting: map[hoststate.Used]*fittingHosts{}}
		}
		r, host := regions[at.region], &c.hosts[h.Index]
		if names := h.FailureDomains(c.key); len(names) > 0 && c.key != hoststate.DomainHost {
			at.domain = names[0]
			host.domain = shared[at]
		}
		if host.domain == nil {
			host.domain = &failureDomain{name: cmp.Or(at.domain, h.Name), region: r}
			if r.domains = append(r.domains, host.domain); at.domain != "" {
				shared[at] = host.domain
			}
		}
		host.domain.add(h)
		if h.Enabled && h.Up {
			host.free, host.most = h.Unused(), eachResource(h, (*hoststate.Resource).Room)
			r.hosts = append(r.hosts, host)
		}
	}
	if len(shared) == 0 && len(regions) > 0 && c.key != hoststate.DomainHost {
		return &Refusal{
			Cause: "the failure domains are not known",
			Detail: fmt.Sprintf("planning.failure_domain must be host, zone or a key of aggregates' metadata, "+
				"and no host has %q", c.key),
		}
	}
	return nil
}

func eachResource(h *hoststate.Host, of func(*hoststate.Resource) int64) hoststate.Used {
	return hoststate.Used{VCPUs: of(&h.VCPUs), MemoryMB: of(&h.MemoryMB), DiskGB: of(&h.DiskGB)}
}

// add takes the instances whose size is not known to share the rest of the host's usage equally.
func (d *failureDomain) add(h *hoststate.Host) {
	rest, unsized := eachResource(h, func(r *hoststate.Resource) int64 { return r.Used }), int64(len(h.Instances))
	first := d.sizes == nil
	if first {
		d.sizes = h.Sizes
	}
	for _, c := range h.Sizes {
		if rest, unsized = plus(rest, c.Size, -c.Count), unsized-c.Count; !first {
			d.sizes = d.sizes.With(c.Size, c.Count)
		}
	}
	if unsized > 0 {
		share := func(amount int64) int64 { return (max(amount, 0) + unsized - 1) / unsized }
		each := hoststate.Used{VCPUs: share(rest.VCPUs), MemoryMB: share(rest.MemoryMB), DiskGB: share(rest.DiskGB)}
		d.sizes = d.sizes.With(each, unsized)
	}
}

func (c *headroomCheck) Passes(h *hoststate.Host) bool {
	host := &c.hosts[h.Index]
	return host.domain.region.reserve() == nil && c.leavesReserve(host) && c.canEvacuate(host.domain)
}

func (c *headroomCheck) leavesReserve(host *evacuationTarget) bool {
	return host.reserved == hoststate.Used{} || plus(host.free, host.reserved, -1).Holds(c.asked) > 0
}

func (c *headroomCheck) canEvacuate(d *failureDomain) bool {
	if !d.judged {
		d.judged = true
		d.hasRoom = d.region.hasHostFor(c.asked, d) && d.region.pack(d, d.sizes.With(c.asked, 1), false)
	}
	return d.hasRoom
}

func (c *headroomCheck) Reason(h *hoststate.Host) string {
	host := &c.hosts[h.Index]
	if short := host.domain.region.reserve(); short != nil {
		return fmt.Sprintf("is where the instances of %s already lack the room to be evacuated", short.name)
	}
	if !c.leavesReserve(host) {
		return fmt.Sprintf("keeps %d vCPUs, %d MB and %d GB of disk for evacuations",
			host.reserved.VCPUs, host.reserved.MemoryMB, host.reserved.DiskGB)
	}
	return fmt.Sprintf("could not be evacuated with this instance on it, if %s failed", host.domain.name)
}
