package hoststate

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Snapshot is a cloud plus Berth's claims, indexed for scheduling. It holds
// still while a plugin runs; nothing taken from it may be kept beyond that.
type Snapshot struct {
	settings Settings
	unknown  []Fact
	hasCells bool

	hosts   []Host
	present Set
	byName  map[string]int
	// ordered says that indexes ascend with names, as they do until a host is
	// added out of turn.
	ordered bool
	layout  uint64

	columns   [columnCount]column
	facets    [facetCount]partition
	loads     loads
	overrides sync.Map

	reported   instanceIndex
	claimed    instanceIndex
	aggregates []Aggregate
	groups     map[string]*Group
	// aggregateZones holds the zones that aggregates name.
	aggregateZones map[string]bool

	names     nameIndex
	pools     map[string]*Pool
	byBackend map[string]*Pool
	poolZones map[string]bool
	// elsewhere holds the pools that are local to no host.
	elsewhere    []*Pool
	poolMeasures poolMeasures
}

// Settings are the operator's choices that shape a Snapshot.
type Settings struct {
	// The ratios apply to hosts that state none of their own.
	CPURatio, RAMRatio, DiskRatio float64
	DefaultZone                   string
	// HostMap maps a Cinder service name, service@backend or whole pool name
	// to a compute host.
	HostMap map[string]string
	// SharedBackends names storage that is local to no host, by backend,
	// service@backend or whole pool name.
	SharedBackends []string
}

// All returns the set of all hosts. The caller must not change it.
func (s *Snapshot) All() *Set { return &s.present }

// At returns the host with that index.
func (s *Snapshot) At(index int) *Host { return &s.hosts[index] }

// Host returns the host of that name, or nil.
func (s *Snapshot) Host(name string) *Host {
	if index, found := s.byName[name]; found {
		return &s.hosts[index]
	}
	return nil
}

// Layout is equal for two snapshots, or for one at two times, only if they have the same hosts under the
// same indexes, and the same aggregates. It is never 0.
func (s *Snapshot) Layout() uint64 { return s.layout }

// AddNamed adds to a set the hosts that have these names. Unknown names are skipped.
func (s *Snapshot) AddNamed(set *Set, names []string) {
	for _, name := range names {
		if index, found := s.byName[name]; found {
			set.Add(index)
		}
	}
}

// Hosts yields every host.
func (s *Snapshot) Hosts() iter.Seq[*Host] {
	return func(yield func(*Host) bool) {
		for index := range s.present.All() {
			if !yield(&s.hosts[index]) {
				return
			}
		}
	}
}

// Before reports whether host a's name sorts before host b's, which is how
// ties are broken.
func (s *Snapshot) Before(a, b int) bool {
	if s.ordered {
		return a < b
	}
	return s.hosts[a].Name < s.hosts[b].Name
}

// BeforeBlock reports whether a host is known to be Before every host of a block.
func (s *Snapshot) BeforeBlock(index, block int) bool { return s.ordered && index>>6 < block }

// HostsOf appends to indexes those of the hosts that have the instance: none,
// one, or more while it moves or its host is undecided.
func (s *Snapshot) HostsOf(indexes []int, instanceID string) []int {
	start := len(indexes)
	indexes = s.claimed.find(s.reported.find(indexes, instanceID), instanceID)
	slices.Sort(indexes[start:])
	return indexes[:start+len(slices.Compact(indexes[start:]))]
}

// ReportedOn returns the indexes of the hosts on which the source itself,
// claims aside, shows the instance.
func (s *Snapshot) ReportedOn(instanceID string) []int { return s.reported.find(nil, instanceID) }

// Group returns the server group with that id, or nil.
func (s *Snapshot) Group(id string) *Group { return s.groups[id] }

// Aggregates returns all aggregates.
func (s *Snapshot) Aggregates() []Aggregate { return s.aggregates }

// HasAggregateZone reports whether any aggregate, even an empty one, puts its hosts in the zone.
func (s *Snapshot) HasAggregateZone(zone string) bool { return s.aggregateZones[zone] }

// DefaultZone returns the zone of the hosts that no aggregate puts in one.
func (s *Snapshot) DefaultZone() string { return s.settings.DefaultZone }

// Pool returns the pool of that name, or nil.
func (s *Snapshot) Pool(name string) *Pool { return s.pools[name] }

// Pools returns all pools in name order.
func (s *Snapshot) Pools() []*Pool {
	return slices.SortedFunc(maps.Values(s.pools), func(a, b *Pool) int { return strings.Compare(a.Name, b.Name) })
}

// NonLocalPools returns the pools that are local to no host.
func (s *Snapshot) NonLocalPools() []*Pool { return s.elsewhere }

// HasStorageZone reports whether the storage has a zone of that name.
func (s *Snapshot) HasStorageZone(zone string) bool { return s.poolZones[zone] }

// HasCells reports whether hosts name their cells.
func (s *Snapshot) HasCells() bool { return s.hasCells }

// Knows reports whether the source supplies the fact.
func (s *Snapshot) Knows(fact Fact) bool { return !slices.Contains(s.unknown, fact) }
