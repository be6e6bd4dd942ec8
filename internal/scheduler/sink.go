package scheduler

import "github.com/berth/berth/hoststate"

// Replace makes a cloud the host state, and counts the claims on it anew.
func (s *Scheduler) Replace(cloud *hoststate.Cloud) {
	editor := hoststate.NewEditor(cloud, s.options.Settings)
	s.scratches.reserve(slots(&editor.Snapshot))
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.ledger
	l.editor, l.live, l.dataFollows, l.observedAt = editor, cloud.Live, cloud.DataFollows, cloud.ObservedAt
	for e := range l.entriesOf(cloud.Gone, nil) {
		e.gone = true
	}
	for _, e := range l.entries {
		e.takenOn, e.takenIn = nil, nil
		l.count(e)
	}
	s.sweepDue.Store(true)
}

// Update applies a change to the host state. Before the first Replace it does nothing.
func (s *Scheduler) Update(change hoststate.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.ledger
	if l.editor == nil {
		return
	}
	affected := l.affectedBy(change)
	for e := range affected {
		l.uncount(e)
	}
	for _, name := range change.Removed {
		l.editor.Remove(name)
	}
	for _, update := range change.Hosts {
		l.editor.Put(update)
	}
	if !change.ObservedAt.IsZero() {
		l.observedAt = change.ObservedAt
	}
	for e := range l.entriesOf(change.Gone, nil) {
		e.gone = true
	}
	for e := range affected {
		l.count(e)
	}
}

// Pending lists the claims whose instances the cloud has not shown.
func (s *Scheduler) Pending() []hoststate.Pending {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var pending []hoststate.Pending
	for _, e := range s.ledger.entries {
		if !e.settled() && !e.seen && !e.gone {
			pending = append(pending, hoststate.Pending{InstanceID: e.InstanceID, Hosts: e.hosts(), Accepted: e.Accepted, Since: e.CreatedAt})
		}
	}
	return pending
}

// affectedBy returns the entries that are on a changed host, or whose instance is.
func (l *ledger) affectedBy(change hoststate.Change) map[*entry]struct{} {
	affected := l.entriesOf(change.Gone, map[*entry]struct{}{})
	addHost := func(name string) {
		for _, e := range l.on(name) {
			affected[e] = struct{}{}
		}
	}
	for _, name := range change.Removed {
		addHost(name)
	}
	for i := range change.Hosts {
		addHost(change.Hosts[i].Host.Name)
		l.entriesOf(change.Hosts[i].Host.Instances, affected)
	}
	return affected
}

// entriesOf adds the boots and moves of some instances to a set, which may be nil.
func (l *ledger) entriesOf(instanceIDs []string, set map[*entry]struct{}) map[*entry]struct{} {
	for _, id := range instanceIDs {
		for _, move := range [...]bool{false, true} {
			if e := l.entries[claimKey(id, move)]; e != nil {
				if set == nil {
					set = map[*entry]struct{}{}
				}
				set[e] = struct{}{}
			}
		}
	}
	return set
}
