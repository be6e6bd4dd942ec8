package filters

import (
	"cmp"
	"slices"

	"github.com/berth/berth/hoststate"
)

// region is the hosts among which instances are evacuated: a zone, or the cloud if zones are what fails.
type region struct {
	domains []*failureDomain
	// hosts has those in service. After reserve, those with the most free memory are first.
	hosts   []*evacuationTarget
	fitting map[hoststate.Used]*fittingHosts
	touched []*evacuationTarget

	reserved bool
	// short is a domain that cannot be evacuated even now.
	short *failureDomain
}

// fittingHosts lists the hosts with room for one instance of a size, as far as they have been needed.
type fittingHosts struct {
	hosts   []*evacuationTarget
	scanned int
}

// reserve works out each host's reserve, once, and returns r.short.
func (r *region) reserve() *failureDomain {
	if !r.reserved {
		r.reserved = true
		slices.SortStableFunc(r.hosts, func(a, b *evacuationTarget) int {
			return cmp.Compare(b.free.MemoryMB, a.free.MemoryMB)
		})
		at := slices.IndexFunc(r.domains, func(d *failureDomain) bool { return !r.pack(d, d.sizes, true) })
		if at >= 0 {
			r.short = r.domains[at]
		}
	}
	return r.short
}

// pack puts instances, largest first, on the first hosts outside a domain that have room, and reports
// whether all fit. It skips a size that no such host could take by itself, as no reserve would help that.
func (r *region) pack(from *failureDomain, sizes hoststate.Sizes, keep bool) bool {
	fits := true
	for _, c := range sizes {
		left, possible := c.Count, false
		r.eachHostFor(c.Size, from, func(host *evacuationTarget) bool {
			if n := min(left, plus(host.free, host.taken, -1).Holds(c.Size)); n > 0 {
				host.taken, left, r.touched = plus(host.taken, c.Size, n), left-n, append(r.touched, host)
			}
			possible = true
			return left > 0
		})
		if fits = left == 0 || !possible; !fits {
			break
		}
	}
	for _, host := range r.touched {
		if keep {
			host.reserved.VCPUs = max(host.reserved.VCPUs, host.taken.VCPUs)
			host.reserved.MemoryMB = max(host.reserved.MemoryMB, host.taken.MemoryMB)
			host.reserved.DiskGB = max(host.reserved.DiskGB, host.taken.DiskGB)
		}
		host.taken = hoststate.Used{}
	}
	r.touched = r.touched[:0]
	return fits
}

func (r *region) hasHostFor(size hoststate.Used, outside *failureDomain) (has bool) {
	r.eachHostFor(size, outside, func(*evacuationTarget) bool { has = true; return false })
	return has
}

// eachHostFor visits the hosts outside a domain that have room for one instance, while visit returns true.
func (r *region) eachHostFor(size hoststate.Used, outside *failureDomain, visit func(*evacuationTarget) bool) {
	list := r.fitting[size]
	if list == nil {
		list = &fittingHosts{}
		r.fitting[size] = list
	}
	for i := 0; ; i++ {
		for ; i == len(list.hosts); list.scanned++ {
			if list.scanned == len(r.hosts) || size.MemoryMB > 0 && r.hosts[list.scanned].free.MemoryMB < size.MemoryMB {
				return
			}
			if host := r.hosts[list.scanned]; host.most.Holds(size) > 0 {
				list.hosts = append(list.hosts, host)
			}
		}
		if host := list.hosts[i]; host.domain != outside && !visit(host) {
			return
		}
	}
}

// plus returns a + n × b.
func plus(a, b hoststate.Used, n int64) hoststate.Used {
	return hoststate.Used{VCPUs: a.VCPUs + n*b.VCPUs, MemoryMB: a.MemoryMB + n*b.MemoryMB, DiskGB: a.DiskGB + n*b.DiskGB}
}
