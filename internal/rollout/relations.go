package rollout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// Keys of aggregate metadata.
const (
	keyQuorum  = "berth:quorum"
	keyMachine = "berth:machine"
)

// relations is which hosts share a machine, a quorum group or a volume. It never changes,
// and serves every decision until what it was made from does.
type relations struct {
	// It was made for the rollouts in covers, from a snapshot of that layout, and from the cloud's answer.
	covers    map[string]*Spec
	layout    uint64
	fromCloud Redundancy

	machines map[string][]string
	groups   map[string]*Group
	// groupsOn has the groups of each host, in name order.
	groupsOn map[string][]*Group
	// holders and volumesOn cover the replicated volumes that only compute hosts hold.
	holders, volumesOn map[string][]string
}

func newRelations(s *hoststate.Snapshot, specs map[string]*Spec, fromCloud Redundancy) *relations {
	r := &relations{
		covers: specs, layout: s.Layout(), fromCloud: fromCloud,
		machines: map[string][]string{}, groups: map[string]*Group{}, groupsOn: map[string][]*Group{},
		holders: map[string][]string{}, volumesOn: map[string][]string{},
	}
	for _, spec := range specs {
		for name, hosts := range spec.Quorum {
			r.addMembers(name, hosts)
		}
	}
	for _, aggregate := range s.Aggregates() {
		for _, name := range texts.List(aggregate.Metadata[keyQuorum]) {
			r.addMembers(name, aggregate.Hosts)
		}
		if name := aggregate.Metadata[keyMachine]; name != "" {
			r.machines[name] = append(r.machines[name], aggregate.Hosts...)
		}
	}
	for _, group := range fromCloud.Groups {
		r.addMembers(group.Name, group.Members)
		r.groups[group.Name].NotReady = group.NotReady
	}
	for _, group := range slices.SortedFunc(maps.Values(r.groups), groupsByName) {
		group.Members = texts.Set(group.Members)
		for _, host := range group.Members {
			r.groupsOn[host] = append(r.groupsOn[host], group)
		}
	}
	for i := range fromCloud.Replicated {
		v := &fromCloud.Replicated[i]
		r.holders[v.ID] = SoleHolders(s, v)
		for _, host := range r.holders[v.ID] {
			r.volumesOn[host] = append(r.volumesOn[host], v.ID)
		}
	}
	return r
}

func (r *relations) addMembers(name string, hosts []string) {
	group := cmp.Or(r.groups[name], &Group{Name: name})
	r.groups[name], group.Members = group, append(group.Members, hosts...)
}

func groupsByName(a, b *Group) int { return cmp.Compare(a.Name, b.Name) }

// holdFor reports whether newRelations would make the same again. r may be nil.
func (r *relations) holdFor(s *hoststate.Snapshot, specs map[string]*Spec, fromCloud Redundancy) bool {
	return r != nil && r.layout == s.Layout() && maps.Equal(r.covers, specs) &&
		sameSlice(r.fromCloud.Groups, fromCloud.Groups) && sameSlice(r.fromCloud.Replicated, fromCloud.Replicated)
}

func sameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// groupsOf returns the groups that have any of some hosts, in name order. The caller must not change the list.
func (r *relations) groupsOf(hosts []string) (groups []*Group) {
	if len(hosts) == 1 {
		return r.groupsOn[hosts[0]]
	}
	for _, host := range hosts {
		groups = append(groups, r.groupsOn[host]...)
	}
	slices.SortFunc(groups, groupsByName)
	return slices.Compact(groups)
}

// machinesOf groups a request's hosts by machine.
func (r *relations) machinesOf(spec *Spec) map[string][]string {
	machines, inSpec, inCloud := map[string][]string{}, listOfEach(spec.Machines), listOfEach(r.machines)
	for _, host := range spec.hosts() {
		name := cmp.Or(inSpec[host], inCloud[host], host)
		machines[name] = append(machines[name], host)
	}
	return machines
}

func (r *relations) coversAll(all rollouts) bool {
	return !slices.ContainsFunc(all, func(other *rollout) bool {
		return other.State == Running && r.covers[other.ID] == nil
	})
}

// coversEnded reports whether there are the groups of a rollout that has ended, which must hold no host back.
func (r *relations) coversEnded(all rollouts) bool {
	return slices.ContainsFunc(all, func(other *rollout) bool { return other.State.Ended() && r.covers[other.ID] != nil })
}
