package topology

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

const (
	tagType     = "dev_type"
	tagRemote   = "remote_managed"
	tagLive     = "live_migratable"
	tagProvider = "rp_uuid"
	tagClass    = "resource_class"
)

// deviceRequest is a PCIRequest, prepared for judging many pools.
type deviceRequest struct {
	*hoststate.PCIRequest
	// specs leaves out what is for Placement to judge.
	specs [][][2]string
	// classes are the names that Placement may have for the alias's resource class.
	classes []string
	// These kinds of device go only to a request that names them.
	pf, vdpa, remote bool
	// live is "true" or "false" if every spec says so.
	live string
	// tooFew and tooFar are formats for an obstacle.
	tooFew, tooFar string
	// kinds goes with the pools of the host that is being judged.
	kinds []poolKind
}

var notInClassName = regexp.MustCompile(`[^0-9A-Z]+`)

func newDeviceRequest(r *hoststate.PCIRequest) deviceRequest {
	d := deviceRequest{PCIRequest: r}
	for i, spec := range r.Specs {
		var tags [][2]string
		for key, value := range spec {
			if key != tagClass && key != "traits" && key != "rp_uuids" && key != tagProvider {
				tags = append(tags, [2]string{key, value})
			}
		}
		d.specs = append(d.specs, tags)
		d.pf, d.vdpa = d.pf || spec[tagType] == "type-PF", d.vdpa || spec[tagType] == "vdpa"
		d.remote = d.remote || specmatch.IsTrue(spec[tagRemote])
		if live := spec[tagLive]; i == 0 && (live == "true" || live == "false") {
			d.live = live
		} else if live != d.live {
			d.live = ""
		}
		if class := strings.ToUpper(spec[tagClass]); class != "" {
			class = notInClassName.ReplaceAllString(class, "_")
			d.classes = append(d.classes, strings.ToUpper(spec[tagClass]), class, "CUSTOM_"+class)
		}
	}
	kind := "a port"
	if r.Alias != "" {
		kind = "alias " + strings.ReplaceAll(r.Alias, "%", "%%")
	}
	d.tooFew = "has %d free PCI devices for " + kind + ", and needs %d"
	d.tooFar = "has %d free PCI devices for " + kind + " near NUMA cells with room, and needs %d"
	return d
}

func (d *deviceRequest) matches(tags map[string]string) bool {
	return slices.ContainsFunc(d.specs, func(spec [][2]string) bool {
		return !slices.ContainsFunc(spec, func(tag [2]string) bool { return !strings.EqualFold(tags[tag[0]], tag[1]) })
	})
}

func (d *deviceRequest) mayTake(tags map[string]string) bool {
	kind := tags[tagType]
	return (d.pf || kind != "type-PF") && (d.vdpa || kind != "vdpa") &&
		(d.remote || !specmatch.IsTrue(tags[tagRemote])) && (d.live == "" || tags[tagLive] == d.live)
}

// mayBeAllocated is false for a port's request, and for one that does not come from Nova.
func (d *deviceRequest) mayBeAllocated() bool { return d.Alias != "" && d.ID != "" }

// takeDevices serves the requests in order, next to the cells if there are any. It leaves the pools' counts in m.left.
func (m *Matcher) takeDevices(pools []hoststate.PCIPool, cells []*hoststate.NUMACell) obstacle {
	if len(m.devices) == 0 {
		return obstacle{}
	}
	m.left = m.left[:0]
	for i := range pools {
		m.left = append(m.left, pools[i].Count)
	}
	for i := range m.devices {
		d := &m.devices[i]
		if why := m.matchPools(d, pools, m.left); why.met() {
			return why
		}
		format, matching := d.tooFew, len(m.pools)
		if m.keepNear(d, pools, cells); len(m.pools) < matching {
			format = d.tooFar
		}
		byProvider := m.allocated(d)
		m.pools = slices.DeleteFunc(m.pools, func(at int) bool {
			share := 0
			if byProvider != nil {
				if share = byProvider[pools[at].Tags[tagProvider]]; share == 0 {
					return true
				}
			}
			return m.left[at] < share || !m.kindOf(d, pools, at).mayTake
		})
		if free := m.count(func(int) bool { return true }); free < d.Count || len(m.pools) == 0 {
			return lacks(format, free, d.Count)
		}
		if byProvider != nil && splitsProvider(pools) {
			return obstacle{format: "has several PCI pools for one resource provider"}
		}
		if m.undecided && d.mayBeAllocated() {
			continue
		}
		need := d.Count
		for _, at := range m.pools {
			taken := min(need, m.left[at])
			if byProvider != nil {
				taken = byProvider[pools[at].Tags[tagProvider]]
			}
			need, m.left[at] = need-taken, m.left[at]-taken
		}
	}
	return obstacle{}
}

// matchPools lists in m.pools those of the kind asked for. left is nil if nothing has been taken.
func (m *Matcher) matchPools(d *deviceRequest, pools []hoststate.PCIPool, left []int) obstacle {
	m.pools = m.pools[:0]
	free := 0
	for at := range pools {
		count := pools[at].Count
		if left != nil {
			count = left[at]
		}
		if (count > 0 || d.Count == 0) && m.kindOf(d, pools, at).matches {
			m.pools, free = append(m.pools, at), free+count
		}
	}
	if free < d.Count {
		return lacks(d.tooFew, free, d.Count)
	}
	return obstacle{}
}

// poolKind is what a request makes of a pool's tags.
type poolKind struct{ known, matches, mayTake bool }

// kindOf remembers its answers until d.kinds is emptied.
func (m *Matcher) kindOf(d *deviceRequest, pools []hoststate.PCIPool, at int) poolKind {
	if len(d.kinds) == 0 {
		d.kinds = slices.Grow(d.kinds, len(pools))[:len(pools)]
		clear(d.kinds)
	}
	if tags := pools[at].Tags; !d.kinds[at].known {
		matches := d.matches(tags) && m.hasClass(d, tags)
		d.kinds[at] = poolKind{true, matches, matches && d.mayTake(tags)}
	}
	return d.kinds[at]
}

// hasClass stands in for an allocation: without one, an alias that names only a resource class would match any pool.
func (m *Matcher) hasClass(d *deviceRequest, tags map[string]string) bool {
	if d.classes == nil || m.mappings != nil {
		return true
	}
	at := slices.IndexFunc(m.host.Providers, func(p hoststate.Provider) bool { return p.ID == tags[tagProvider] })
	return at < 0 || slices.ContainsFunc(d.classes, func(class string) bool {
		return m.host.Providers[at].Inventories[class].Total > 0
	})
}

// count adds up the free devices in those of m.pools that pass.
func (m *Matcher) count(passes func(at int) bool) (free int) {
	for _, at := range m.pools {
		if passes(at) {
			free += m.left[at]
		}
	}
	return free
}

// allocated counts by provider the devices that Placement gave the request. It is nil if Placement gave none.
func (m *Matcher) allocated(d *deviceRequest) (byProvider map[string]int) {
	for suffix, providers := range m.mappings {
		if d.mayBeAllocated() && strings.HasPrefix(suffix, d.ID) && len(providers) > 0 {
			if byProvider == nil {
				byProvider = map[string]int{}
			}
			byProvider[providers[0]]++
		}
	}
	return byProvider
}

func splitsProvider(pools []hoststate.PCIPool) bool {
	seen := map[string]bool{}
	for _, pool := range pools {
		provider := pool.Tags[tagProvider]
		if provider != "" && seen[provider] {
			return true
		}
		seen[provider] = true
	}
	return false
}
