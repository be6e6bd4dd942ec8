package decide

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
)

// Instance is the one of a job's instances that is to be placed now.
type Instance struct {
	// Nth is its position in [Job.IDs].
	Nth int
	// GroupHosts counts the other members of its server group, by Host.Index.
	GroupHosts map[int]int
	// GroupDisks names the hosts that hold volumes of those members, if [Job.SpreadsVolumes].
	GroupDisks []string
	// Explain asks for the verdicts on hosts, if the request wants any.
	Explain bool
}

// Choice is the plan for one instance. It holds on to nothing of the snapshot.
type Choice struct {
	Host       string
	Weight     float64
	Weights    map[string]float64
	Alternates []string
	// AlsoHeld lists the alternates on which the claim is to hold room too.
	AlsoHeld []string
	Pools    []PoolHold
	Holding  Holding
	// Local is nil for a request without volumes.
	Local *bool

	counts     []FilterCount
	verdicts   []Verdict
	rejections []Verdict
	warnings   []string
	groupHosts map[int]int
	offer      *Offer
}

// Choose filters and weighs all hosts for one instance. It gives up when ctx ends.
func (j *Job) Choose(ctx context.Context, snapshot *hoststate.Snapshot, instance Instance) (*Choice, *Error) {
	if j.ask.CinderPlaces && !j.req.Move && asksStrictLocal(&j.req) {
		return nil, Errorf(BadRequest, "Cinder chooses where a new volume goes, so it cannot be strict-local: "+
			"create the volume first, or boot through Berth, or add Berth to cinder-scheduler")
	}
	p := j.newPass(snapshot, instance)
	defer p.release()
	if err := p.filter(ctx, nil); err != nil {
		return nil, err
	}
	if p.remaining() == 0 {
		return nil, p.refusal(instance.Nth)
	}
	if err := p.weigh(); err != nil {
		return nil, err
	}
	hosts := p.withinCell(p.choose())
	choice := &Choice{Weight: hosts[0].weight, groupHosts: instance.GroupHosts}
	if !j.chain.SkipExplanations {
		choice.Weights, choice.counts = p.shares(hosts[0].index), slices.Clone(p.counts)
	}
	if instance.Explain {
		choice.verdicts, choice.warnings = p.verdicts(), p.dataWarnings(snapshot.At(hosts[0].index))
		if j.forNova() {
			choice.rejections = p.rejections()
		}
	}
	if j.ask.Chooser == ByOwnScore {
		choice.offer = p.offer()
	}
	p.hold(choice, hosts)
	return choice, nil
}

// Recheck filters only the hosts of a choice that was made on an earlier state. It returns
// the choice as it stands now, or nil if its host no longer passes or is no longer local.
func (j *Job) Recheck(snapshot *hoststate.Snapshot, instance Instance, earlier *Choice) *Choice {
	p := j.newPass(snapshot, instance)
	defer p.release()
	names := append([]string{earlier.Host}, earlier.Alternates...)
	if p.filter(context.Background(), names) != nil { // Choose meets a plugin's failure again, and reports it.
		return nil
	}
	var hosts []ranked
	for _, name := range names {
		if h := snapshot.Host(name); h != nil && p.left.Has(h.Index) {
			hosts = append(hosts, ranked{index: h.Index})
		} else if name == earlier.Host {
			return nil
		}
	}
	choice := *earlier
	if p.hold(&choice, hosts); earlier.Local != nil && *earlier.Local && !*choice.Local {
		return nil
	}
	return &choice
}

// SameGroup reports whether the members of the instance's group are where they were when the choice was made.
func (c *Choice) SameGroup(instance Instance) bool {
	return maps.Equal(c.groupHosts, instance.GroupHosts)
}

// hold fills in a choice's hosts, the first being the chosen one, and what to hold on them.
func (p *pass) hold(c *Choice, hosts []ranked) {
	h := p.snapshot.At(hosts[0].index)
	c.Host, c.Alternates, c.AlsoHeld, c.Holding = h.Name, nil, nil, p.HoldingOn(h)
	if len(p.req.Volumes) > 0 || p.volumesSkipped {
		c.Local = new(bool)
		c.Pools, *c.Local = p.storage.holdsOn(h)
	}
	shortlist := p.shortlists() && p.req.Group == nil && len(c.Pools) == 0 && hasRoomForTwo(h, p.req.Resources)
	for _, host := range hosts[1:] {
		alternate := p.snapshot.At(host.index)
		c.Alternates = append(c.Alternates, alternate.Name)
		if shortlist && hasRoomForTwo(alternate, p.req.Resources) && len(p.storage.needsOn(alternate, allVolumes)) == 0 {
			c.AlsoHeld = append(c.AlsoHeld, alternate.Name)
		}
	}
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
