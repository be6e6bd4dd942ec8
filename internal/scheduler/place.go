package scheduler

import (
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/imageprops"
	"github.com/berth/berth/weighers"
)

// place finds a host for each instance in turn, and claims it in tx. A dry run
// of one instance writes nothing. After an error the caller rolls tx back.
func (j *job) place(tx *transaction) (*Decision, *Error) {
	decision := &Decision{Placements: make([]Placement, 0, len(j.ids)), Filters: []FilterCount{}, Replayed: true}
	memory := j.scratches.get()
	defer j.scratches.put(memory)
	for nth, id := range j.ids {
		earlier, err := j.earlier(tx, id)
		if err != nil {
			return nil, err
		}
		if earlier != nil {
			decision.Placements = append(decision.Placements, j.placement(tx, earlier))
			continue
		}
		j.req.InstanceID, j.req.GroupHosts = id, tx.groupHosts(j.req.Group, id)
		memory.indexes, memory.terms = memory.indexes[:0], memory.terms[:0]
		p := pass{job: j, scratch: memory, snapshot: &tx.editor.Snapshot}
		hosts, err := p.run(nth)
		if err != nil {
			return nil, err
		}
		if decision.Replayed {
			decision.Filters, decision.Hosts, decision.Replayed = p.counts, p.verdicts(), false
		}
		claim := p.claim(tx, hosts)
		placement := j.placement(tx, claim)
		placement.Weights = p.shares(hosts[0].index)
		decision.Placements = append(decision.Placements, placement)
		if !j.ask.DryRun || len(j.ids) > 1 {
			tx.put(claim)
		}
	}
	decision.Warnings, decision.Delegated, decision.Strict = j.warnings, j.delegated, j.strict()
	return decision, nil
}

// run returns the chosen host and its alternates.
func (p *pass) run(nth int) ([]ranked, *Error) {
	if err := p.filter(); err != nil {
		return nil, err
	}
	if p.remaining() == 0 {
		return nil, p.refusal(nth)
	}
	if err := p.weigh(); err != nil {
		return nil, err
	}
	return p.choose(), nil
}

func (p *pass) claim(tx *transaction, hosts []ranked) *Claim {
	h := p.snapshot.At(hosts[0].index)
	c := &Claim{
		InstanceID: p.req.InstanceID, Host: h.Name, Move: p.req.Move,
		ProjectID: p.req.ProjectID, Resources: p.req.Resources, Labels: p.ask.Labels,
		Fingerprint: p.fingerprint, Weight: hosts[0].weight,
		CreatedAt: tx.now, ExpiresAt: tx.expiry(),
	}
	if slices.ContainsFunc(p.scorers, func(sc scorer) bool { return sc.Definition.Name == weighers.ImageProperties }) {
		c.ImageProperties = imageprops.Pairs(p.req.Image.Properties)
	}
	if p.req.Group != nil {
		c.GroupID = p.req.Group.ID
	}
	if len(p.req.Volumes) > 0 || p.volumesSkipped {
		c.Local = new(bool)
		c.Pools, *c.Local = p.storage.holdsOn(h)
	}
	for _, v := range p.req.Volumes {
		if v.Existing != nil {
			c.Volumes = append(c.Volumes, v.Existing.ID)
		}
	}
	if c.Move {
		for _, index := range p.snapshot.HostsOf(nil, c.InstanceID) {
			c.From = append(c.From, p.snapshot.At(index).Name)
		}
		if boot := tx.get(claimKey(c.InstanceID, false)); boot != nil && c.Labels == nil {
			c.Labels = boot.Labels
		}
	}
	shortlist := p.ask.Shortlist && c.GroupID == "" && len(c.Pools) == 0 && hasRoomForTwo(h, c.Resources)
	for _, host := range hosts[1:] {
		alternate := p.snapshot.At(host.index)
		c.Alternates = append(c.Alternates, alternate.Name)
		if shortlist && hasRoomForTwo(alternate, c.Resources) && len(p.storage.needsOn(alternate, false)) == 0 {
			c.AlsoHeld = append(c.AlsoHeld, alternate.Name)
		}
	}
	return c
}

// hasRoomForTwo says that holding the resources would not shut out the next
// request for as much.
func hasRoomForTwo(h *hoststate.Host, resources map[string]int64) bool {
	for class, amount := range resources {
		if r := h.Resource(class); r.Capacity()-r.Used < 2*amount {
			return false
		}
	}
	return true
}

// placement is a claim as its requester sees it.
func (j *job) placement(tx *transaction, c *Claim) Placement {
	placement := Placement{InstanceID: c.InstanceID, Host: c.Host, Weight: c.Weight, Local: c.Local, Alternates: []string{}}
	if c.Alternates != nil {
		placement.Alternates = slices.Clone(c.Alternates)
	}
	if j.ask.Shortlist {
		placement.Held = c.hosts()
	}
	if h := tx.editor.Host(c.Host); h != nil {
		placement.Limits = Limits{MemoryMB: h.MemoryMB.Capacity(), VCPUs: h.VCPUs.Capacity(), DiskGB: h.DiskGB.Capacity()}
	}
	for _, hold := range c.Pools {
		placement.Pools = append(placement.Pools, hold.PoolChoice)
	}
	return placement
}
