package hoststate

import (
	"maps"
	"slices"
)

// Export returns a copy of the host and its pools as a source would give them.
// What claims take is counted as used.
func (h *Host) Export() HostUpdate {
	update := HostUpdate{Host: *h}
	update.Host.Index, update.Host.Membership, update.Host.Pools = 0, nil, nil
	update.Host.Instances, update.Host.Resources = slices.Clone(h.Instances), maps.Clone(h.Resources)
	update.Host.ImageProperties = maps.Clone(h.ImageProperties)
	for _, pool := range h.Pools {
		update.Pools = append(update.Pools, *pool)
	}
	return update
}

// Export returns a copy of the whole state, which may be kept. What claims take
// is counted as used.
func (s *Snapshot) Export() *Cloud {
	cloud := &Cloud{Aggregates: s.aggregates, Unknown: s.unknown}
	for h := range s.Hosts() {
		cloud.Hosts = append(cloud.Hosts, h.Export().Host)
	}
	for _, pool := range s.Pools() {
		cloud.Pools = append(cloud.Pools, *pool)
	}
	for _, group := range s.groups {
		own := *group
		own.Members = slices.Clone(group.Members)
		cloud.Groups = append(cloud.Groups, own)
	}
	return cloud
}

// GroupOf returns the server group that lists an instance, or nil. It searches them all.
func (s *Snapshot) GroupOf(instanceID string) *Group {
	for _, group := range s.groups {
		if slices.Contains(group.Members, instanceID) {
			return group
		}
	}
	return nil
}
