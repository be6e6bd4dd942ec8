package openstack

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// addResources gives a host the resources and traits of the providers it draws on.
func addResources(host *hoststate.Host, tree, sharers []*provider) {
	from := slices.Concat(tree, sharers)
	slices.SortFunc(from[:len(tree)], byParent)
	slices.SortFunc(from[len(tree):], byParent)
	parts := map[string][]hoststate.Resource{}
	for i, p := range from {
		if p.ID == host.ProviderID {
			host.Sizes = p.sizes
		}
		host.Providers = append(host.Providers, p.model(i >= len(tree)))
		host.Traits = append(host.Traits, p.traits...)
		for class, inventory := range p.inventories {
			parts[class] = append(parts[class], inventory.resource(p.used[class]))
		}
	}
	host.Traits = texts.Set(host.Traits)
	for class, resources := range parts {
		switch whole := combine(resources); class {
		case hoststate.ClassVCPU:
			host.VCPUs = whole
		case hoststate.ClassMemoryMB:
			host.MemoryMB = whole
		case hoststate.ClassDiskGB:
			host.DiskGB = whole
		default:
			if host.Resources == nil {
				host.Resources = map[string]hoststate.Resource{}
			}
			host.Resources[class] = whole
		}
	}
}

// byParent puts roots first.
func byParent(a, b *provider) int {
	return cmp.Or(cmp.Compare(a.Parent, b.Parent), cmp.Compare(a.ID, b.ID))
}

func (p *provider) model(shared bool) hoststate.Provider {
	all := make(map[string]hoststate.Inventory, len(p.inventories))
	for class, i := range p.inventories {
		exact := hoststate.Inventory{Resource: i.resource(p.used[class])}
		exact.MaxUnit, exact.MinUnit, exact.StepSize = i.MaxUnit, max(i.MinUnit, 1), max(i.StepSize, 1)
		all[class] = exact
	}
	return hoststate.Provider{ID: p.ID, ParentID: p.Parent, Shared: shared, Inventories: all, Traits: p.traits}
}

func (i inventory) resource(used int64) hoststate.Resource {
	r := hoststate.Resource{
		Total: i.Total, Reserved: i.Reserved, Used: used, AllocationRatio: i.Ratio, MaxUnit: min(i.MaxUnit, i.Total),
	}
	if i.Ratio == 0 {
		// To Placement this means no capacity; to a Snapshot, the default ratio.
		r.Reserved, r.AllocationRatio = r.Total, 1
	}
	return r
}

// combine adds up one class across providers. An instance takes all that it
// needs of a class from one of them, so the roomiest sets the limit for one.
func combine(parts []hoststate.Resource) hoststate.Resource {
	if len(parts) == 1 {
		return parts[0]
	}
	whole := hoststate.Resource{AllocationRatio: 1}
	var capacity int64
	for _, part := range parts {
		whole.Total += part.Total
		whole.Reserved += part.Reserved
		whole.Used += part.Used
		whole.MaxUnit = max(whole.MaxUnit, part.Room())
		// A provider that is over its capacity takes no room from the others.
		capacity += max(part.Capacity(), part.Used)
	}
	if usable := whole.Total - whole.Reserved; usable > 0 && capacity > 0 {
		whole.AllocationRatio = float64(capacity) / float64(usable)
		for whole.Capacity() < capacity {
			whole.AllocationRatio = math.Nextafter(whole.AllocationRatio, math.Inf(1))
		}
	} else {
		whole.Reserved = whole.Total
	}
	return whole
}
