package rollout

import (
	"context"
	"fmt"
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

// facts is what the rules know of the cloud and the configuration.
type facts struct {
	// covers holds the ids of the rollouts for which these were gathered.
	covers map[string]bool
	// live says that hosts report by themselves, so new ones can appear.
	live           bool
	hook, joinHook bool
	maxMovingGB    float64
	// hosts has every host that a rollout, a group or a volume below names.
	hosts    map[string]hostFacts
	machines map[string][]string
	// groups is in name order.
	groups []Group
	// holders and volumesOn cover the replicated volumes that only compute hosts hold.
	holders, volumesOn map[string][]string
}

type hostFacts struct {
	known, up, enabled bool
	hasPools           bool
	node, providerID   string
}

func (h hostFacts) inService() bool { return h.up && h.enabled }

func factsOf(h *hoststate.Host) hostFacts {
	if h == nil {
		return hostFacts{}
	}
	return hostFacts{
		known: true, up: h.Up, enabled: h.Enabled, hasPools: len(h.Pools) > 0,
		node: h.HypervisorHostname, providerID: h.ProviderID,
	}
}

func (f *facts) unknownHost(spec *Spec, hosts []string) string {
	for _, host := range hosts {
		if !f.hosts[host].known && (spec.Action != Add || !f.live) {
			return fmt.Sprintf("there is no host %s", host)
		}
	}
	return ""
}

// gatherFacts gathers the facts for some rollouts, given by id. Groups are shared as
// slots are, so one that any of them names binds them all.
func (e *Engine) gatherFacts(ctx context.Context, specs map[string]*Spec) (*facts, error) {
	hooks := e.hooks.Load()
	f := &facts{
		covers: map[string]bool{}, live: e.Scheduler.Status().Live, hook: hooks.Host != nil, joinHook: hooks.Join != nil,
		hosts: map[string]hostFacts{}, machines: map[string][]string{}, holders: map[string][]string{},
		volumesOn: map[string][]string{}, maxMovingGB: e.FollowPolicy().MaxMovingGB,
	}
	var named, labels []string
	members := map[string][]string{}
	for id, spec := range specs {
		f.covers[id] = true
		named, labels = append(named, spec.hosts()...), append(labels, spec.QuorumLabels...)
		named = append(named, spec.hostsOfMoves()...)
		for name, hosts := range spec.Quorum {
			members[name] = append(members[name], hosts...)
		}
		for _, hosts := range spec.Machines {
			named = append(named, hosts...)
		}
	}
	redundancy, err := e.Cloud.Redundancy(ctx, texts.Set(labels))
	if err != nil {
		return nil, err
	}
	return f, e.Scheduler.View(func(s *hoststate.Snapshot) {
		f.readAggregates(s, members)
		f.setGroups(members, redundancy.Groups)
		f.readCopies(s, redundancy.Replicated)
		for _, g := range f.groups {
			named = append(named, g.Members...)
		}
		for _, hosts := range f.machines {
			named = append(named, hosts...)
		}
		for _, name := range slices.AppendSeq(named, maps.Keys(f.volumesOn)) {
			f.hosts[name] = factsOf(s.Host(name))
		}
	})
}

func (f *facts) readAggregates(s *hoststate.Snapshot, members map[string][]string) {
	for _, aggregate := range s.Aggregates() {
		for _, name := range texts.List(aggregate.Metadata[keyQuorum]) {
			members[name] = append(members[name], aggregate.Hosts...)
		}
		if name := aggregate.Metadata[keyMachine]; name != "" {
			f.machines[name] = append(f.machines[name], aggregate.Hosts...)
		}
	}
}

func (f *facts) setGroups(members map[string][]string, fromCloud []Group) {
	notReady := map[string][]Pod{}
	for _, g := range fromCloud {
		members[g.Name], notReady[g.Name] = append(members[g.Name], g.Members...), g.NotReady
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		f.groups = append(f.groups, Group{Name: name, Members: texts.Set(members[name]), NotReady: notReady[name]})
	}
}

func (f *facts) readCopies(s *hoststate.Snapshot, volumes []hoststate.Volume) {
	for i := range volumes {
		v := &volumes[i]
		if copyElsewhere(s, v) {
			continue
		}
		f.holders[v.ID] = holdersOf(s, v)
		for _, host := range f.holders[v.ID] {
			f.volumesOn[host] = append(f.volumesOn[host], v.ID)
		}
	}
}

// machinesOf groups a request's hosts by machine.
func (f *facts) machinesOf(spec *Spec) map[string][]string {
	machines := map[string][]string{}
	for _, host := range spec.hosts() {
		name := host
		for _, lists := range []map[string][]string{f.machines, spec.Machines} {
			if found := listWith(lists, host); found != "" {
				name = found
			}
		}
		machines[name] = append(machines[name], host)
	}
	return machines
}
