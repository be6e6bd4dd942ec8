package pools

import (
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
	"github.com/berth/berth/internal/scheduler/decide"
)

// The stages of a choice, beside [decide.StageLocality].
const (
	stageRoom  = "PoolRoom"
	stageRetry = "EarlierAttempts"
	stageGroup = "GroupDisks"
)

const (
	maxRejections = 25
	whyGuessed    = "servers on several hosts expect such a volume under one request id, " +
		"and the address that Cinder was called from does not tell them apart"
)

// choice narrows the offered pools, and keeps their order.
type choice struct {
	*Request
	snapshot *hoststate.Snapshot
	locality Locality
	need     *packing.Need
	left     []string
	decision decide.Decision
}

// Choose returns the first of the offered pools that has room, among those that suit the volume's
// server best. In the decision, the placement is the volume's and the verdicts are on pools.
func Choose(
	s *hoststate.Snapshot, chain *decide.Chain, req *Request, locality Locality,
) (*decide.Decision, *decide.Error) {
	volume := &hoststate.VolumeRequest{SizeGB: req.SizeGB, Type: &hoststate.VolumeType{ExtraSpecs: req.ExtraSpecs}}
	c := &choice{
		Request: req, snapshot: s, left: slices.Clone(req.Offered),
		need:     packing.NewNeed(s, &hoststate.Request{AvailabilityZone: req.Zone}, volume, chain.MaxThinFillPercent),
		decision: decide.Decision{Placements: []decide.Placement{}},
	}
	if locality.Strict && req.LocalTo == "" && c.need.OnlySharedAmong(s, c.possible) {
		locality = Locality{Server: locality.Server}
	}
	if locality.Guessed && locality.Strict {
		return nil, decide.Errorf(decide.NoValidHost, "volume %s is strict-local, but its server is not known: %s",
			req.VolumeID, whyGuessed)
	} else if locality.Guessed {
		c.decision.Warnings = []string{"the volume may not be server " + locality.Server + "'s: " + whyGuessed}
	}
	c.locality, c.decision.Strict = locality, locality.Strict
	onHost, away := c.poolsOf(locality.Host), because("is not on "+locality.Host)
	isLocal := func(pool string) bool { return slices.Contains(onHost, pool) }
	if locality.Strict {
		c.keep(decide.StageLocality, isLocal, away)
	}
	if c.keep(stageRoom, c.hasRoom, c.describe); len(c.left) == 0 {
		return nil, c.refusal(onHost)
	}
	c.prefer(stageRetry, notIn(req.Tried), because("has failed the volume"))
	c.prefer(decide.StageLocality, isLocal, away)
	c.prefer(stageGroup, notIn(c.poolsOf(locality.GroupDisks...)), because(decide.HoldsGroupVolume))

	pool := c.left[max(slices.Index(c.left, locality.Pool), 0)]
	placement := decide.Placement{
		InstanceID: req.VolumeID, Alternates: []string{},
		Pools: []decide.PoolChoice{{Pool: pool, SizeGB: req.SizeGB, VolumeID: req.VolumeID}},
	}
	if h := s.Locate(pool, "").Host; h != nil {
		placement.Host = h.Name
	}
	if locality.Host != "" {
		placement.Local = new(isLocal(pool))
	}
	c.decision.Placements = append(c.decision.Placements, placement)
	return &c.decision, nil
}

// possible reports whether the operation could end on a pool, if that had room.
func (c *choice) possible(pool *hoststate.Pool) bool {
	return c.allows(pool.Name) && c.need.Suits(pool)
}

func notIn(pools []string) func(string) bool {
	return func(pool string) bool { return !slices.Contains(pools, pool) }
}

func because(reason string) func(string) string { return func(string) string { return reason } }

func (c *choice) poolsOf(hosts ...string) (names []string) {
	for _, name := range hosts {
		if h := c.snapshot.Host(name); h != nil {
			for _, pool := range h.Pools {
				names = append(names, pool.Name)
			}
		}
	}
	return names
}

// hasRoom takes Cinder's word for a pool that is newer than the host state.
func (c *choice) hasRoom(name string) bool {
	pool := c.snapshot.Pool(name)
	return pool == nil || c.need.FitsIn(pool)
}

func (c *choice) keep(stage string, passes func(pool string) bool, reason func(pool string) string) {
	in := len(c.left)
	c.left = slices.DeleteFunc(c.left, func(pool string) bool {
		rejected := !passes(pool)
		if rejected && len(c.decision.Hosts) < maxRejections {
			c.decision.Hosts = append(c.decision.Hosts,
				decide.Verdict{Name: pool, RejectedBy: stage, Reason: reason(pool)})
		}
		return rejected
	})
	c.decision.Filters = append(c.decision.Filters, decide.FilterCount{Name: stage, In: in, Out: len(c.left)})
}

// prefer is keep, if that leaves some pools and not all.
func (c *choice) prefer(stage string, passes func(pool string) bool, reason func(pool string) string) {
	if slices.ContainsFunc(c.left, passes) &&
		slices.ContainsFunc(c.left, func(pool string) bool { return !passes(pool) }) {
		c.keep(stage, passes, reason)
	}
}

// describe gives the numbers of a pool that the host state lists.
func (c *choice) describe(name string) string {
	pool := c.snapshot.Pool(name)
	if pool.Closed != "" {
		return "takes no volume, as " + pool.Closed
	}
	room := c.need.Room(pool)
	room.GB = max(room.GB, 0)
	text := "has room for " + room.String()
	if room.Kind != hoststate.CapacityKnown {
		text = "has room that is " + room.String()
	}
	if pool.HeldGB > 0 {
		text += fmt.Sprintf(" beside the %s that are held for other volumes", hoststate.GB(pool.HeldGB))
	}
	if c.need.FitsIn(pool) {
		text += ", but Cinder's own filters did not offer it"
	}
	return text
}
