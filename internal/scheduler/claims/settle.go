package claims

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/decide"
)

const (
	// sameHostGrace is how long after a move to the instance's own host the
	// cloud is taken to count it. No report can show that move as such.
	sameHostGrace = 10 * time.Second
	// createdHoldLimit is how long past its claim's expiry a hold waits for a
	// pool that has stopped reporting.
	createdHoldLimit = time.Hour
)

// readAfter reports whether a live cloud's state was read after a time that is not zero.
// What any replica saw end at that time is then accounted for in this state too.
func (s *state) readAfter(t time.Time) bool { return s.live && !t.IsZero() && s.observedAt.After(t) }

// shows reports whether the cloud's own figures count the claim's instance.
func (s *state) shows(c *Claim) bool {
	reported := s.editor.ReportedOn(c.InstanceID)
	if !c.Move || len(reported) == 0 {
		return len(reported) > 0
	}
	if slices.ContainsFunc(reported, func(index int) bool { return !slices.Contains(c.From, s.editor.At(index).Name) }) {
		return true
	}
	mayStay := slices.ContainsFunc(c.hosts(), func(host string) bool { return slices.Contains(c.From, host) })
	return mayStay && s.readAfter(c.CreatedAt.Add(sameHostGrace))
}

// awaits reports whether the compute node of the claim's host has yet to count its instance.
func (s *state) awaits(c *Claim) bool {
	h := s.editor.Host(c.Host)
	return h != nil && slices.Contains(h.Arriving, c.InstanceID)
}

// showsVolume reports whether the pools' own figures count a hold's volume.
func (s *state) showsVolume(c *Claim, hold *decide.PoolHold) bool {
	pool := s.editor.Pool(hold.Pool)
	if pool != nil && !hold.CreatedAt.IsZero() && pool.ReportedAt.After(hold.CreatedAt) {
		return true
	}
	// The storage may have chosen another of the host's pools.
	if h := s.editor.Host(c.Host); h != nil && hold.VolumeID != "" {
		for _, pool := range h.Pools {
			if slices.Contains(pool.Volumes, hold.VolumeID) {
				return true
			}
		}
	}
	return false
}

func (s *state) holdCounts(e *entry, hold *decide.PoolHold) bool {
	if s.showsVolume(e.Claim, hold) {
		return false
	}
	if !hold.CreatedAt.IsZero() {
		// Pool figures can be older than the rest of the state, so only they can tell.
		return true
	}
	return !e.gone && !s.readAfter(hold.EndedAt) && !s.unusedHold(e, hold)
}

// unusedHold reports whether the instance has arrived and will not use a hold.
func (s *state) unusedHold(e *entry, hold *decide.PoolHold) bool {
	if !s.live || !e.seen {
		return false
	}
	reported, h := s.editor.ReportedOn(e.InstanceID), s.editor.Host(e.Host)
	elsewhere := len(reported) > 0 && (h == nil || !slices.Contains(reported, h.Index))
	return elsewhere || hold.Follows && !s.dataFollows
}

// queueSweep needs the lock. A sweep that finds the queue full is made up for by the next.
func (l *Ledger) queueSweep() {
	if l.state.live {
		l.enqueue(&operation{apply: func(tx *Tx) *decide.Error { tx.sweep(); return nil }})
	}
}

// sweep records what a live cloud has shown, and deletes claims that are done with.
func (tx *Tx) sweep() {
	if !tx.live {
		return
	}
	var changed []*entry
	for _, e := range tx.entries {
		// The passing of time alone can end what an entry takes.
		if len(e.takenOn)+len(e.takenIn) > 0 && (e.settled() || e.Move) {
			tx.uncount(e)
			tx.count(e)
			tx.version++
		}
		if tx.finished(e) || tx.advanced(e) != nil {
			changed = append(changed, e)
		}
	}
	for _, e := range changed {
		switch next := tx.advanced(e); {
		case tx.finished(e):
			tx.delete(e.key())
		case tx.abandoned(e) && !next.open():
			tx.delete(e.key())
		default:
			tx.Put(next)
		}
	}
}

// abandoned reports whether the instance will never be shown.
func (tx *Tx) abandoned(e *entry) bool {
	return !e.settled() && !e.seen && (e.gone || tx.expired(e.Claim, 0))
}

// expired judges by when the state was read, since a later one may show the instance.
func (tx *Tx) expired(c *Claim, grace time.Duration) bool {
	if c.ExpiresAt.IsZero() { // It was made on an inventory.
		return tx.readAfter(c.CreatedAt.Add(tx.ttl + grace))
	}
	return tx.readAfter(c.ExpiresAt.Add(grace))
}

// advanced returns the claim with all that has ended marked so, or nil if nothing has.
func (tx *Tx) advanced(e *entry) *Claim {
	var next *Claim
	revise := func() *Claim {
		if next == nil {
			next = e.revised()
		}
		return next
	}
	if tx.abandoned(e) {
		revise().SettledAt = e.CreatedAt // No replica has anything to wait for.
	} else if e.seen && !e.settled() {
		revise().SettledAt = tx.now
	}
	for i := range e.Pools {
		hold := &e.Pools[i]
		switch created := !hold.CreatedAt.IsZero(); {
		case !hold.EndedAt.IsZero():
		case tx.showsVolume(e.Claim, hold), created && tx.expired(e.Claim, createdHoldLimit):
			revise().Pools[i].EndedAt = tx.now
		case !created && (e.gone || tx.expired(e.Claim, 0) || tx.unusedHold(e, hold)):
			revise().Pools[i].EndedAt = e.CreatedAt
		}
	}
	return next
}

// finished reports whether every replica that still answers has read the cloud
// since the claim ended. Until then the claim covers for their older state.
func (tx *Tx) finished(e *entry) bool {
	ended := e.SettledAt
	for _, hold := range e.Pools {
		if hold.EndedAt.After(ended) {
			ended = hold.EndedAt
		}
	}
	return !e.open() && tx.now.Sub(ended) > tx.maxAge
}
