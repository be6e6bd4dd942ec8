package claims

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// state holds the claims, and keeps the host state equal to the cloud's report
// plus whatever the claims hold that the report does not show.
type state struct {
	// editor is nil until the source has reported.
	editor      *hoststate.Editor
	live        bool
	dataFollows bool
	observedAt  time.Time

	entries map[string]*entry
	// byHost is nil until a source first changes single hosts, which an inventory never does.
	byHost  multimap
	byGroup multimap
	// byRequest has the boots that expect volumes.
	byRequest multimap
	// open counts the claims that hold something.
	open int
	// orphans counts the entries for which something is missing.
	orphans int
	// version changes with the claims and the host state. corrections counts the times
	// that uncommitted changes were taken back, or another replica's were loaded.
	version, corrections uint64
}

// entry is a claim and what this replica makes of it.
type entry struct {
	*Claim
	// seen and gone remember what the source said until the claim records it.
	seen, gone bool
	// takenOn and takenIn are what is counted in the editor now.
	takenOn []int
	takenIn []takenSpace
	// arriving says that the cloud counts the instance's resources, and its compute node does not yet.
	arriving bool
	// missing names the host, or else a pool, on which the claim should count and that the source does not list.
	missing string
}

type takenSpace struct {
	pool *hoststate.Pool
	hold *decide.PoolHold
}

// multimap finds entries by a name that several may share.
type multimap map[string][]*entry

func (m multimap) add(name string, e *entry) { m[name] = append(m[name], e) }

func (m multimap) remove(name string, e *entry) {
	entries := m[name]
	if at := slices.Index(entries, e); at >= 0 && len(entries) == 1 {
		delete(m, name)
	} else if at >= 0 {
		m[name] = slices.Delete(entries, at, at+1)
	}
}

func newState() state {
	return state{version: 1, entries: map[string]*entry{}, byGroup: multimap{}, byRequest: multimap{}}
}

func (s *state) get(key string) *Claim {
	if e := s.entries[key]; e != nil {
		return e.Claim
	}
	return nil
}

// swap puts an entry, or nil, under a key, and returns what was there.
func (s *state) swap(key string, next *entry) *entry {
	old := s.entries[key]
	s.version++
	if old != nil {
		s.uncount(old)
		s.index(old, multimap.remove, -1)
		delete(s.entries, key)
	}
	if next != nil {
		s.entries[key] = next
		s.index(next, multimap.add, 1)
		s.count(next)
	}
	return old
}

func (s *state) index(e *entry, change func(multimap, string, *entry), sign int) {
	if s.byHost != nil {
		for _, host := range e.hosts() {
			change(s.byHost, host, e)
		}
	}
	if e.GroupID != "" {
		change(s.byGroup, e.GroupID, e)
	}
	for _, id := range e.RequestIDs {
		change(s.byRequest, id, e)
	}
	if e.open() {
		s.open += sign
	}
}

// on returns the entries that hold room on a host.
func (s *state) on(host string) []*entry {
	if s.byHost == nil {
		s.byHost = multimap{}
		for _, e := range s.entries {
			for _, name := range e.hosts() {
				s.byHost.add(name, e)
			}
		}
	}
	return s.byHost[host]
}

// usage is what an entry takes on one of its hosts.
func (s *state) usage(e *entry, h *hoststate.Host) hoststate.Usage {
	usage := hoststate.Usage{ImageProperties: e.ImageProperties}
	if h.Name == e.Host {
		usage.Topology = e.Topology
	}
	if !e.arriving {
		usage.InstanceID, usage.Resources, usage.Allocation = e.InstanceID, e.Resources, e.Allocation
	}
	if s.live { // On an inventory nothing is ever being built.
		usage.IOOps = 1
	}
	return usage
}

func (s *state) count(e *entry) {
	if s.editor == nil {
		return
	}
	shown := !e.seen && s.shows(e.Claim)
	e.arriving = shown && s.awaits(e.Claim)
	if e.seen = e.seen || shown && !e.arriving; !e.seen && !e.gone && !e.VolumeMove && !s.readAfter(e.SettledAt) {
		for _, name := range e.hosts() {
			if e.arriving && name != e.Host {
				continue
			}
			if h := s.editor.Host(name); h != nil {
				s.editor.Take(h, s.usage(e, h))
				e.takenOn = append(e.takenOn, h.Index)
			} else if name == e.Host && !e.settled() {
				e.missing = name
			}
		}
	}
	for i := range e.Pools {
		hold := &e.Pools[i]
		if pool := s.editor.Pool(hold.Pool); pool != nil && s.holdCounts(e, hold) {
			s.editor.SetHeld(pool, pool.HeldGB+hold.SizeGB, pool.HeldDataGB+hold.DataGB)
			e.takenIn = append(e.takenIn, takenSpace{pool, hold})
		} else if pool == nil && hold.EndedAt.IsZero() && s.holdCounts(e, hold) {
			e.missing = cmp.Or(e.missing, hold.Pool)
		}
	}
	if e.missing != "" {
		s.orphans++
	}
}

func (s *state) uncount(e *entry) {
	for _, index := range e.takenOn {
		h := s.editor.At(index)
		s.editor.Return(h, s.usage(e, h))
	}
	for _, taken := range e.takenIn {
		s.editor.SetHeld(taken.pool, taken.pool.HeldGB-taken.hold.SizeGB, taken.pool.HeldDataGB-taken.hold.DataGB)
	}
	if e.missing != "" {
		s.orphans--
	}
	e.takenOn, e.takenIn, e.missing = nil, nil, ""
}

// groupHosts counts, by host, a group's members other than one instance.
func (s *state) groupHosts(group *hoststate.Group, except string) map[int]int {
	if group == nil {
		return nil
	}
	members := slices.Clone(group.Members)
	if current := s.editor.Group(group.ID); current != nil && current != group {
		members = append(members, current.Members...)
	}
	for _, e := range s.byGroup[group.ID] {
		members = append(members, e.InstanceID)
	}
	slices.Sort(members)
	counts := map[int]int{}
	var hosts []int
	for _, id := range slices.Compact(members) {
		if id == except {
			continue
		}
		hosts = s.editor.HostsOf(hosts[:0], id)
		for _, index := range hosts {
			counts[index]++
		}
	}
	s.countByService(counts)
	return counts
}

// countByService gives all nodes of one service the same count, as a group's policy is about services.
func (s *state) countByService(counts map[int]int) {
	byService := map[string]int{}
	for index, n := range counts {
		if service := s.editor.At(index).Service; service != "" {
			byService[service] += n
		}
	}
	if len(byService) == 0 {
		return
	}
	for h := range s.editor.Hosts() {
		if n := byService[h.Service]; n > 0 {
			counts[h.Index] = n
		}
	}
}

// load sets or, for nil, deletes claims.
func (s *state) load(claims map[string]*Claim) {
	for key, c := range claims {
		if c == nil {
			s.swap(key, nil)
		} else {
			s.swap(key, s.successor(key, c))
		}
	}
}
