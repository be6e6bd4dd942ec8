package claims

import (
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Replace makes a cloud the host state, and counts the claims on it anew.
func (l *Ledger) Replace(cloud *hoststate.Cloud) {
	l.rebuilding.Lock()
	defer l.rebuilding.Unlock()
	editor := hoststate.NewEditor(cloud, l.Settings())
	decide.Preallocate(&editor.Snapshot)
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.state
	s.version++
	s.editor, s.live, s.dataFollows, s.observedAt = editor, cloud.Live, cloud.DataFollows, cloud.ObservedAt
	for e := range s.entriesOf(cloud.Gone, nil) {
		e.gone = true
	}
	s.orphans = 0
	for _, e := range s.entries {
		e.takenOn, e.takenIn, e.missing = nil, nil, ""
		s.count(e)
	}
	l.queueSweep()
}

// Settings returns those that shape the host state now.
func (l *Ledger) Settings() hoststate.Settings { return *l.settings.Load() }

// Relocate changes how storage is traced to hosts, from the present host state on.
func (l *Ledger) Relocate(hostMap map[string]string, sharedBackends []string) {
	l.rebuilding.Lock()
	defer l.rebuilding.Unlock()
	settings := l.Settings()
	if maps.Equal(settings.HostMap, hostMap) && slices.Equal(settings.SharedBackends, sharedBackends) {
		return
	}
	settings.HostMap, settings.SharedBackends = hostMap, sharedBackends
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settings.Store(&settings)
	s := &l.state
	if s.editor == nil {
		return
	}
	s.version++
	for _, e := range s.entries {
		s.uncount(e)
	}
	s.editor = hoststate.NewEditor(s.editor.Export(), settings)
	for _, e := range s.entries {
		s.count(e)
	}
}

// Update applies a change to the host state. Before the first Replace it does nothing.
func (l *Ledger) Update(change hoststate.Change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.state
	s.version++
	if s.editor == nil {
		return
	}
	affected := s.affectedBy(change)
	for e := range affected {
		s.uncount(e)
	}
	for _, name := range change.Removed {
		s.editor.Remove(name)
	}
	for _, update := range change.Hosts {
		s.editor.Put(update)
	}
	if !change.ObservedAt.IsZero() {
		s.observedAt = change.ObservedAt
	}
	for e := range s.entriesOf(change.Gone, nil) {
		e.gone = true
	}
	for e := range affected {
		s.count(e)
	}
}

// Pending lists the claims whose instances the cloud has not shown.
func (l *Ledger) Pending() []hoststate.Pending {
	l.mu.RLock()
	defer l.mu.RUnlock()
	var pending []hoststate.Pending
	for _, e := range l.state.entries {
		if !e.settled() && !e.seen && !e.gone {
			pending = append(pending,
				hoststate.Pending{InstanceID: e.InstanceID, Hosts: e.hosts(), Accepted: e.Accepted, Since: e.CreatedAt})
		}
	}
	return pending
}

// affectedBy returns the entries that are on a changed host, or whose instance is.
func (s *state) affectedBy(change hoststate.Change) map[*entry]struct{} {
	affected := s.entriesOf(change.Gone, map[*entry]struct{}{})
	addHost := func(name string) {
		for _, e := range s.on(name) {
			affected[e] = struct{}{}
		}
	}
	for _, name := range change.Removed {
		addHost(name)
	}
	for i := range change.Hosts {
		addHost(change.Hosts[i].Host.Name)
		s.entriesOf(change.Hosts[i].Host.Instances, affected)
	}
	return affected
}

// entriesOf adds the boots and moves of some instances to a set, which may be nil.
func (s *state) entriesOf(instanceIDs []string, set map[*entry]struct{}) map[*entry]struct{} {
	for _, id := range instanceIDs {
		for _, move := range [...]bool{false, true} {
			if e := s.entries[claimKey(id, move)]; e != nil {
				if set == nil {
					set = map[*entry]struct{}{}
				}
				set[e] = struct{}{}
			}
		}
	}
	return set
}
