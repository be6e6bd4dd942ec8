package decide

import (
	"sync"

	"github.com/berth/berth/hoststate"
)

// HostSet is a set of host names for many requests to ignore. Unlike [Request.IgnoreHosts] it is not looked
// up name by name for each of them. Its zero value is empty, and it is safe for concurrent use.
type HostSet struct {
	mu    sync.Mutex
	names map[string]bool
	// hosts is the set for snapshots of one layout, once the names in changed have been looked up again.
	hosts   hoststate.Set
	layout  uint64
	changed map[string]bool
}

// Add puts names in the set.
func (s *HostSet) Add(names ...string) { s.set(names, true) }

// Remove takes names out of the set.
func (s *HostSet) Remove(names ...string) { s.set(names, false) }

func (s *HostSet) set(names []string, member bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names, s.changed = map[string]bool{}, map[string]bool{}
	}
	for _, name := range names {
		if s.names[name] = true; !member {
			delete(s.names, name)
		}
		if s.layout != 0 {
			s.changed[name] = true
		}
	}
}

// Has reports whether a name is in the set.
func (s *HostSet) Has(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names[name]
}

// Len returns the number of names.
func (s *HostSet) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.names)
}

func (s *HostSet) subtractFrom(set *hoststate.Set, snapshot *hoststate.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stale := s.changed
	if s.layout != snapshot.Layout() {
		s.hosts, s.layout, stale = hoststate.Set{}, snapshot.Layout(), s.names
	}
	for name := range stale {
		if h := snapshot.Host(name); h != nil && s.names[name] {
			s.hosts.Add(h.Index)
		} else if h != nil {
			s.hosts.Remove(h.Index)
		}
	}
	clear(s.changed)
	set.Subtract(&s.hosts)
}
