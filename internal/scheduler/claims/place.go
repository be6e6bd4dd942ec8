package claims

import "github.com/berth/berth/internal/scheduler/decide"

// entriesFor returns the claims that placing a job may replace or take over.
func (s *state) entriesFor(job *decide.Job) (found []*entry) {
	for e := range s.entriesOf(job.Request().Hints[decide.HintClaim], s.entriesOf(job.IDs(), nil)) {
		found = append(found, e)
	}
	return found
}

// HasClaimsFor reports whether [Tx.Earlier] may have to change the ledger.
func (tx *Tx) HasClaimsFor(job *decide.Job) bool { return tx.entriesFor(job) != nil }

// Earlier returns the answer that an instance has had before, if that still
// stands. If it does not, its claim is dropped to make way for a new one. fingerprint is the job's.
func (tx *Tx) Earlier(job *decide.Job, nth int, fingerprint string) (*Claim, *decide.Error) {
	req, id := job.Request(), job.IDs()[nth]
	key := claimKey(id, req.Move)
	c := tx.get(key)
	if req.DryRun {
		if req.Replace && c != nil {
			tx.delete(key)
		}
		return nil, nil
	}
	fromBootAPI := !req.Move && req.Hints[decide.HintClaim] != nil
	if c == nil && fromBootAPI {
		c = tx.adopt(job, nth)
	}
	if c != nil && !c.settled() {
		sameBoot := fromBootAPI && c.BootFingerprint == job.BootFingerprint()
		same := c.Fingerprint == "" || c.Fingerprint == fingerprint // A simulation stores none.
		switch {
		case sameBoot && len(c.Expects) < len(job.Terms.Expects): // Nova knows of volumes that the boot API did not.
		case (sameBoot || same && !req.Replace || c.overrides(req)) && req.Allows(c.Host):
			return c, nil
		case !sameBoot && !same && !req.Replace && !c.Move:
			return nil, decide.Errorf(decide.Conflict, "instance %s already has a claim, for a different request", id)
		}
	}
	if reported := tx.editor.ReportedOn(id); len(reported) > 0 && !req.Move && !req.Arrived {
		if host := tx.editor.At(reported[0]).Name; c == nil || c.Host != host {
			c = &Claim{InstanceID: id, Host: host}
		}
		if !req.Allows(c.Host) {
			return nil, decide.Errorf(decide.Conflict, "instance %s already has a host; ask for a move", id)
		}
		return c, nil
	}
	if c != nil {
		tx.delete(key)
	}
	return nil, nil
}

// adopt gives an instance one of the provisional claims that the hint names. A tenant can
// set that hint, so the claim must be for the same boot, and its host must pass the filters.
// If none does, one is freed, as the new claim takes its place.
func (tx *Tx) adopt(job *decide.Job, nth int) *Claim {
	var spare *Claim
	id, boot := job.IDs()[nth], job.BootFingerprint()
	for _, provisional := range job.Request().Hints[decide.HintClaim] {
		c := tx.get(claimKey(provisional, false))
		if c == nil || c.BootFingerprint != boot || c.Accepted || c.settled() {
			continue
		}
		if spare = c; job.Request().Allows(c.Host) && tx.passesWithout(c, job, nth) {
			return tx.accept(c, id)
		}
	}
	if spare != nil {
		tx.delete(spare.key())
	}
	return nil
}

// passesWithout reports whether a claim's host would take the instance in that claim's place.
func (tx *Tx) passesWithout(c *Claim, job *decide.Job, nth int) bool {
	defer tx.swap(c.key(), tx.swap(c.key(), nil))
	return job.Recheck(tx.Snapshot(), tx.Instance(job, nth), &decide.Choice{Host: c.Host}) != nil
}

// Allocated returns an earlier claim as a final request needs it: on one host, with an allocation if
// one can be built. Another front door may have made it, or Placement may not have been asked yet.
func (tx *Tx) Allocated(job *decide.Job, c *Claim) *Claim {
	h, final := tx.editor.Host(c.Host), job.Request().Final
	if final == nil || c.Allocation != nil || h == nil {
		return c
	}
	next, inLedger := c.revised(), tx.get(c.key()) == c
	if inLedger {
		tx.delete(c.key())
	}
	next.AlsoHeld = nil
	if next.hold(job.HoldingOn(h)); inLedger {
		tx.Put(next)
	}
	return next
}

// Instance describes one of a job's instances as the ledger has it now.
func (tx *Tx) Instance(job *decide.Job, nth int) decide.Instance {
	instance := decide.Instance{Nth: nth, GroupHosts: tx.groupHosts(job.Group(), job.IDs()[nth])}
	if job.SpreadsVolumes() {
		instance.GroupDisks = tx.groupDisks(job.Terms.GroupID, job.IDs()[nth])
	}
	return instance
}

// NewClaim returns the claim that holds a choice, for [Tx.Put]. It has no fingerprints yet.
func (tx *Tx) NewClaim(job *decide.Job, nth int, choice *decide.Choice) *Claim {
	req, terms := job.Request(), &job.Terms
	c := &Claim{
		InstanceID: job.IDs()[nth], Move: req.Move, Labels: req.Labels, CreatedAt: tx.now, ExpiresAt: tx.expiry(),
		ProjectID: terms.ProjectID, GroupID: terms.GroupID, Resources: terms.Resources, Volumes: terms.Volumes,
		ImageProperties: terms.ImageProperties,
		Host:            choice.Host, AlsoHeld: choice.AlsoHeld, Alternates: choice.Alternates, Pools: choice.Pools,
		Weight: choice.Weight, Local: choice.Local, Accepted: req.Final != nil,
	}
	c.hold(choice.Holding)
	if c.Expects = terms.Expects; c.Expects != nil {
		if c.RequestIDs = []string{req.GlobalRequestID}; len(req.InstanceIDs) == 0 {
			c.RequestIDs = append(c.RequestIDs, OwnRequestID(c.InstanceID))
		}
	}
	if !tx.live {
		c.Hints, c.Needs = terms.Hints, job.Needs()
	}
	if c.Move {
		for _, index := range tx.editor.HostsOf(nil, c.InstanceID) {
			c.From = append(c.From, tx.editor.At(index).Name)
		}
		if boot := tx.get(claimKey(c.InstanceID, false)); boot != nil && c.Labels == nil {
			c.Labels = boot.Labels
		}
	}
	return c
}

// Placement is a claim as its requester sees it.
func (tx *Tx) Placement(c *Claim) decide.Placement {
	placement := decide.Placement{
		InstanceID: c.InstanceID, Host: c.Host, Weight: c.Weight, Local: c.Local,
		Alternates: append([]string{}, c.Alternates...), Held: c.hosts(), Allocation: c.Allocation,
	}
	if h := tx.editor.Host(c.Host); h != nil {
		placement.Limits = decide.Limits{
			MemoryMB: h.MemoryMB.Capacity(), VCPUs: h.VCPUs.Capacity(), DiskGB: h.DiskGB.Capacity(),
		}
	}
	for _, hold := range c.Pools {
		placement.Pools = append(placement.Pools, hold.PoolChoice)
	}
	return placement
}
