package claims

import (
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Replace makes a cloud the host state, and counts the claims on it anew.
func (l *Ledger) Replace(cloud *hoststate.Cloud) {
	editor := hoststate.NewEditor(cloud, l.options.Settings)
	decide.Preallocate(&editor.Snapshot)
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &l.state
	s.version++
	s.editor, s.live, s.dataFollows, s.observedAt = editor, cloud.Live, cloud.DataFollows, cloud.ObservedAt
	for e := range s.entriesOf(cloud.Gone, nil) {
		e.gone = true
	}
	for _, e := range s.entries {
		e.takenOn, e.takenIn = nil, nil
		s.count(e)
	}
	l.queueSweep()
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
