package hoststate

import (
	"maps"
	"slices"
)

// Usage is what one instance takes on one host.
type Usage struct {
	// InstanceID is empty if the host lists the instance already.
	InstanceID string
	Resources  map[string]int64
	// Allocation says which providers the Resources come from. It and Topology may be nil.
	Allocation *Allocation
	Topology   *TopologyUse
	IOOps      int64
	// ImageProperties lists keys of Host.ImageProperties.
	ImageProperties []string
}

// Take counts a usage on a host.
func (e *Editor) Take(h *Host, usage Usage) {
	if usage.InstanceID != "" {
		h.Instances = append(h.Instances, usage.InstanceID)
		e.claimed.add(usage.InstanceID, h.Index)
	}
	e.count(h, usage, 1)
}

// Return undoes Take.
func (e *Editor) Return(h *Host, usage Usage) {
	if at := slices.Index(h.Instances, usage.InstanceID); at >= 0 {
		h.Instances = slices.Delete(h.Instances, at, at+1)
		e.claimed.remove(usage.InstanceID, h.Index)
	}
	e.count(h, usage, -1)
}

func (e *Editor) count(h *Host, usage Usage, sign int64) {
	standard, others := Standard(usage.Resources)
	h.VCPUs.Used += sign * standard.VCPUs
	h.MemoryMB.Used += sign * standard.MemoryMB
	h.DiskGB.Used += sign * standard.DiskGB
	h.Sizes = h.Sizes.With(standard, sign)
	if others {
		for class, amount := range usage.Resources {
			if resource, has := h.Resources[class]; has && h.standard(class) == nil {
				resource.Used += sign * amount
				h.Resources[class] = resource
			}
		}
	}
	for _, pair := range usage.ImageProperties {
		if h.ImageProperties == nil {
			h.ImageProperties = map[string]int64{}
		}
		if h.ImageProperties[pair] += sign; h.ImageProperties[pair] == 0 {
			delete(h.ImageProperties, pair)
		}
	}
	if usage.Allocation != nil {
		countAllocation(h, usage.Allocation, sign)
	}
	if usage.Topology != nil {
		e.countTopology(h, usage.Topology, sign)
	}
	h.NumIOOps += sign * usage.IOOps
	e.measure(h)
}

// countAllocation replaces what it changes, since the providers are the source's own.
func countAllocation(h *Host, allocation *Allocation, sign int64) {
	h.Providers = slices.Clone(h.Providers)
	for i := range h.Providers {
		provider := &h.Providers[i]
		if amounts := allocation.Resources[provider.ID]; amounts != nil {
			provider.Inventories = maps.Clone(provider.Inventories)
			for class, amount := range amounts {
				if inventory, has := provider.Inventories[class]; has {
					inventory.Used += sign * amount
					provider.Inventories[class] = inventory
				}
			}
		}
	}
}

// heldTopology is a host's topology as it was reported, and what claims take of it. A use cannot be
// subtracted, as the report may count it too, so the rest are counted anew.
type heldTopology struct {
	reported *Topology
	uses     []*TopologyUse
}

func (e *Editor) countTopology(h *Host, use *TopologyUse, sign int64) {
	held, found := e.topologies[h.Index]
	if !found {
		held.reported = h.Topology
	}
	if sign > 0 {
		held.uses, h.Topology = append(slices.Clip(held.uses), use), h.Topology.With(use)
	} else if at := slices.Index(held.uses, use); at >= 0 {
		held.uses, h.Topology = slices.Concat(held.uses[:at], held.uses[at+1:]), held.reported
		for _, other := range held.uses {
			h.Topology = h.Topology.With(other)
		}
	}
	if e.topologies[h.Index] = held; len(held.uses) == 0 {
		delete(e.topologies, h.Index)
	}
}
