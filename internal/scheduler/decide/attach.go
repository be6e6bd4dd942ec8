package decide

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// StageAttach removes the hosts that cannot attach one of the volumes.
const StageAttach = "VolumeAttach"

func (s *storagePlan) needsTrait() bool {
	return slices.ContainsFunc(s.volumes, func(v plannedVolume) bool { return v.Volume.Trait != "" })
}

func (v *plannedVolume) lacksTrait(h *hoststate.Host) bool {
	return v.Volume.Trait != "" && !h.HasTrait(v.Volume.Trait)
}

// lackedTrait returns "" for a host that can attach all the volumes.
func (s *storagePlan) lackedTrait(h *hoststate.Host) string {
	for i := range s.volumes {
		if v := &s.volumes[i]; v.lacksTrait(h) && !v.on(h) {
			return v.Volume.Trait
		}
	}
	return ""
}

func (s *storagePlan) keepAttachable(set *hoststate.Set) {
	keepWithTraits := func(snapshot *hoststate.Snapshot, set *hoststate.Set) {
		snapshot.KeepByFacet(set, hoststate.FacetTraits, func(h *hoststate.Host) bool {
			return !slices.ContainsFunc(s.volumes, func(v plannedVolume) bool { return v.lacksTrait(h) })
		})
	}
	keepQuickly(s.ctx, s.snapshot, set, keepWithTraits, func(h *hoststate.Host) bool { return s.lackedTrait(h) == "" })
}

func (s *storagePlan) whyNotAttachable(h *hoststate.Host) string {
	return "cannot attach a volume, which needs " + s.lackedTrait(h)
}

// keepAttached keeps just the host on which a best-effort volume is still attached, if that is in the set.
func (s *storagePlan) keepAttached(set *hoststate.Set) {
	for _, v := range s.volumes {
		if h := s.snapshot.Host(v.Volume.AttachedOn); h != nil && v.bestEffort() && set.Has(h.Index) {
			s.attachedOn = h.Name
			set.KeepOnly([]int{h.Index})
			return
		}
	}
}
