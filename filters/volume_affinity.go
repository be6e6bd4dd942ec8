package filters

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
)

// newVolumeAffinity keeps the hosts that hold every existing volume to which
// the request is strictly tied, by same_host_volume_id or by strict-local.
func newVolumeAffinity(options Options) (Filter, error) {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		var asked []hoststate.VolumeRequest
		for _, v := range req.Volumes {
			if v.Existing != nil && v.Locality == hoststate.StrictLocal {
				asked = append(asked, v)
			}
		}
		switch {
		case asked == nil:
			return nil, nil
		case options.VolumeAffinityEarlyExit:
			return &earlyVolumeCheck{volumeCheck{asked: asked}}, nil
		}
		return &volumeCheck{asked: asked}, nil
	}, nil
}

// volumeCheck looks at every host, in its place in the chain.
type volumeCheck struct {
	asked   []hoststate.VolumeRequest
	located []locatedVolume
}

type locatedVolume struct {
	*hoststate.Volume
	holders []int
}

func (c *volumeCheck) Bind(s *hoststate.Snapshot) error {
	c.located = c.located[:0]
	for _, v := range c.asked {
		if holders := s.Holders(v.Existing); holders != nil {
			c.located = append(c.located, locatedVolume{v.Existing, holders})
		} else if err := whyNowhere(s, v); err != nil {
			return err
		}
	}
	return nil
}

// whyNowhere explains a volume that is local to no host. It returns nil if
// that is no obstacle.
func whyNowhere(s *hoststate.Snapshot, v hoststate.VolumeRequest) error {
	volume := v.Existing
	if volume.HostHidden {
		return &Refusal{
			Cause:  fmt.Sprintf("the scheduler's credentials may not see the host of volume %s", volume.ID),
			Detail: "Cinder shows os-vol-host-attr:host only to the admin role",
		}
	}
	if volume.Host == "" {
		return &Refusal{Cause: fmt.Sprintf("volume %s is not placed on any host yet, or its creation failed", volume.ID)}
	}
	at := s.Locate(volume.Host, volume.Cluster)
	refusal := &Refusal{Detail: volume.Host + ": " + at.Why}
	switch {
	case at.Reach == hoststate.ReachShared && !v.Hinted:
		return nil
	case at.Reach == hoststate.ReachShared:
		refusal.Cause = fmt.Sprintf("volume %s is on shared storage, which is local to no host", volume.ID)
	case at.Reach == hoststate.ReachAmbiguous:
		refusal.Cause = fmt.Sprintf("the host of volume %s is ambiguous", volume.ID)
	default:
		refusal.Cause = fmt.Sprintf("volume %s is not stored on a compute host", volume.ID)
	}
	return refusal
}

func (c *volumeCheck) missing(h *hoststate.Host) int {
	return slices.IndexFunc(c.located, func(v locatedVolume) bool { return !slices.Contains(v.holders, h.Index) })
}

func (c *volumeCheck) Passes(h *hoststate.Host) bool { return c.missing(h) < 0 }

func (c *volumeCheck) Reason(h *hoststate.Host) string {
	v := c.located[c.missing(h)]
	return fmt.Sprintf("does not hold volume %s, which is on %s", v.ID, v.Host)
}

// earlyVolumeCheck goes straight to the volumes' hosts and looks no further.
// Filters commute, so running it first cannot change a placement.
type earlyVolumeCheck struct{ volumeCheck }

func (*earlyVolumeCheck) Leads() bool { return true }

func (c *earlyVolumeCheck) Narrow(_ *hoststate.Snapshot, set *hoststate.Set) {
	for _, v := range c.located {
		set.KeepOnly(v.holders)
	}
}
