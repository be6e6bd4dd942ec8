package decide

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
	"github.com/berth/berth/internal/match/volumestate"
)

// storagePlan is what a request's volumes ask of a host. Volumes on shared
// storage ask nothing, and are left out.
type storagePlan struct {
	ctx      context.Context
	job      *Job
	snapshot *hoststate.Snapshot
	volumes  []plannedVolume
	// incomplete says that a volume's place is unknown, so no host is sure to be local.
	incomplete bool
	// groupDisks names the hosts on which a new volume would be beside one that it should outlive.
	groupDisks []string
	// mostHeldGB is the most data that any host which passed the filters holds.
	mostHeldGB float64
	// attachedOn is the host that was kept because a volume is attached there.
	attachedOn string
	// tier says for which volumes the hosts that were kept have room.
	tier  roomTier
	needs []*packing.Need
}

type plannedVolume struct {
	*packing.Need
	position int
	holders  []int
}

func (v *plannedVolume) isNew() bool               { return v.Volume.Existing == nil }
func (v *plannedVolume) strict() bool              { return v.Volume.Locality == hoststate.StrictLocal }
func (v *plannedVolume) bestEffort() bool          { return v.Volume.Locality == hoststate.BestEffort }
func (v *plannedVolume) on(h *hoststate.Host) bool { return slices.Contains(v.holders, h.Index) }
func (v *plannedVolume) wants(h *hoststate.Host) bool {
	return (v.strict() || v.bestEffort()) && !v.Volume.Remote && !v.on(h)
}

func (v plannedVolume) advisory() bool { return v.Volume.Advisory }

func (p *pass) planStorage() storagePlan {
	plan := storagePlan{ctx: p.ctx, job: p.Job, snapshot: p.snapshot, incomplete: p.volumesSkipped}
	for i := range p.req.Volumes {
		asked := &p.req.Volumes[i]
		v := plannedVolume{
			Need: packing.NewNeed(p.snapshot, &p.req, asked, p.chain.MaxThinFillPercent), position: p.volumeAt[i],
		}
		if existing := asked.Existing; existing == nil {
			if v.OnlyShared(p.snapshot) {
				continue
			}
		} else if existing.HostHidden {
			plan.incomplete = true
			continue
		} else if v.holders = p.snapshot.Holders(existing); v.holders == nil {
			if state, _ := volumestate.Of(p.snapshot, existing, ""); state == volumestate.Shared {
				continue
			}
		}
		if plan.volumes = append(plan.volumes, v); wantsPool(*asked) {
			plan.groupDisks = p.groupDisks
		}
	}
	return plan
}

// prefers reports whether some hosts may be better than others.
func (s *storagePlan) prefers() bool {
	return s.groupDisks != nil || slices.ContainsFunc(s.volumes, func(v plannedVolume) bool { return v.bestEffort() })
}

// keepBestTier narrows the set in three steps, and skips any that would empty it:
//  1. the host on which a volume is attached, else those that hold the most data;
//  2. those with room for all the other volumes, else for the new ones, else for those not tied to a snapshot's pool;
//  3. those that hold no volume of the instance's anti-affinity group.
func (s *storagePlan) keepBestTier(set *hoststate.Set) {
	s.keepAttached(set)
	var best []int
	for _, v := range s.volumes {
		for _, index := range v.holders {
			if !v.bestEffort() || v.advisory() || !set.Has(index) {
				continue
			}
			held := s.heldGB(s.snapshot.At(index))
			if best == nil || held > s.mostHeldGB {
				best, s.mostHeldGB = []int{index}, held
			} else if held == s.mostHeldGB {
				best = append(best, index)
			}
		}
	}
	if best != nil {
		set.KeepOnly(best)
	}
	var roomy hoststate.Set
	for _, tier := range [...]roomTier{allVolumes, newVolumes, untiedVolumes} {
		roomy.CopyFrom(set)
		s.keepFitting(&roomy, tier)
		if roomy.Len() > 0 {
			set.CopyFrom(&roomy)
			s.keepApart(set, &roomy)
			s.tier = tier
			return
		}
	}
	s.tier = strictVolumes
}

// keepFitting keeps the hosts that have room for a tier's volumes. It packs only those that are nearly full.
func (s *storagePlan) keepFitting(set *hoststate.Set, tier roomTier) {
	fits := func(h *hoststate.Host) bool { return packing.Fits(h, s.needsOn(h, tier)) }
	keepRoomy := func(snapshot *hoststate.Snapshot, set *hoststate.Set) {
		packing.KeepRoomy(snapshot, set, s.needsOn(holdsNoVolume, tier))
	}
	keepQuickly(s.ctx, s.snapshot, set, keepRoomy, fits)
}

var holdsNoVolume = &hoststate.Host{Index: -1}

// keepApart is given a copy of the set, which it uses up.
func (s *storagePlan) keepApart(set, apart *hoststate.Set) {
	for _, name := range s.groupDisks {
		if h := s.snapshot.Host(name); h != nil {
			apart.Remove(h.Index)
		}
	}
	if s.groupDisks != nil && apart.Len() > 0 {
		set.CopyFrom(apart)
	}
}

func (s *storagePlan) heldGB(h *hoststate.Host) (held float64) {
	for _, v := range s.volumes {
		if v.bestEffort() && !v.advisory() && v.on(h) {
			held += v.SizeGB
		}
	}
	return held
}

// roomTier says for which volumes a host should have room.
type roomTier int

const (
	allVolumes roomTier = iota
	newVolumes
	untiedVolumes
	strictVolumes
	// advisedVolumes is allVolumes and the advisory ones, which no other tier has.
	advisedVolumes roomTier = -1
)

// needsOn lists the volumes that want room on a host. The next call reuses the list.
func (s *storagePlan) needsOn(h *hoststate.Host, tier roomTier) []*packing.Need {
	// One snapshot would draw all the members of a group that is to spread.
	tied := tier < untiedVolumes && !Spreads(s.job.req.Group)
	s.needs = s.needs[:0]
	for i := range s.volumes {
		v := &s.volumes[i]
		inTier := (v.isNew() || tier <= allVolumes) && (v.Volume.Origin == nil || tied)
		if tier == strictVolumes {
			inTier = v.strict()
		}
		if inTier && v.wants(h) && (!v.advisory() || tier == advisedVolumes) {
			s.needs = append(s.needs, v.Need)
		}
	}
	return s.needs
}

func (s *storagePlan) reason(h *hoststate.Host) string {
	needs := s.needsOn(h, allVolumes)
	switch held := s.heldGB(h); {
	case s.attachedOn != "":
		return "cannot attach a volume until it is detached from " + s.attachedOn
	case held < s.mostHeldGB:
		return fmt.Sprintf("holds %s of the data, and another host holds %s", hoststate.GB(held),
			hoststate.GB(s.mostHeldGB))
	case !packing.Fits(h, needs):
		return packing.WhyNot(h, needs)
	}
	return HoldsGroupVolume
}

// holdsOn chooses pools on the host for as many volumes as fit: strict ones
// first, then new ones. local says that all the data is there or will be made there.
func (s *storagePlan) holdsOn(h *hoststate.Host) (holds []PoolHold, local bool) {
	rank := func(v plannedVolume) int {
		return slices.Index([]bool{v.strict(), v.isNew(), true}, true)
	}
	ordered := slices.SortedStableFunc(slices.Values(s.volumes), func(a, b plannedVolume) int {
		return cmp.Compare(rank(a), rank(b))
	})
	local = len(ordered) > 0 && !s.incomplete
	var needs []*packing.Need
	for _, v := range ordered {
		if v.on(h) {
			continue
		}
		// A filter has seen to it that the strict ones fit.
		fits := v.strict() || v.wants(h) && packing.Fits(h, append(needs, v.Need))
		local = local && fits && v.isNew()
		if fits {
			needs = append(needs, v.Need)
			choice := PoolChoice{Volume: v.position, SizeGB: v.SizeGB, VolumeID: v.Volume.NewID}
			if !v.isNew() {
				choice.VolumeID, choice.Follows = v.Volume.Existing.ID, true
			}
			holds = append(holds, PoolHold{PoolChoice: choice, DataGB: v.DataGB()})
		}
	}
	if len(needs) == 0 {
		return nil, local
	}
	pools := packing.Assign(h, needs)
	if pools == nil { // Only when the filter was left to Nova.
		return nil, false
	}
	for i, pool := range pools {
		holds[i].Pool = pool.Name
		s.job.warnOfFilterFunction(pool)
	}
	slices.SortFunc(holds, func(a, b PoolHold) int { return cmp.Compare(a.Volume, b.Volume) })
	return holds, local
}

const notJudged = "Berth does not judge a pool's filter_function"

// warnOfFilterFunction says, once for a request, that Cinder may yet refuse a pool. Whether it
// runs the function at all depends on its scheduler's filters, which its API does not show.
func (j *Job) warnOfFilterFunction(pool *hoststate.Pool) {
	if pool.Capabilities["filter_function"] != nil &&
		!slices.ContainsFunc(j.warnings, func(warning string) bool { return strings.HasPrefix(warning, notJudged) }) {
		j.warnf("%s, and %s has one: if Cinder runs DriverFilter, it may refuse the volume there", notJudged, pool.Name)
	}
}
