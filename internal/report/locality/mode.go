package locality

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Modes tells a volume's locality mode as the scheduler does for a move of its server.
type Modes struct {
	Chain func() *scheduler.Chain
	Types interface {
		VolumeType(ctx context.Context, name string) (*hoststate.VolumeType, error)
	}
}

func (m *Modes) disabled(ctx context.Context, w *Workload, v *hoststate.Volume) (_ bool, err error) {
	volume := hoststate.VolumeRequest{
		Hinted: slices.Contains(w.Hints[hoststate.HintVolume], v.ID), Locality: w.VolumeModes[strings.ToLower(v.ID)],
	}
	if v.Type != "" {
		if volume.Type, err = m.Types.VolumeType(ctx, v.Type); err != nil && !errors.Is(err, hoststate.ErrNotFound) {
			return false, err
		}
	}
	server := hoststate.Request{Flavor: hoststate.Flavor{ExtraSpecs: w.ExtraSpecs}, Hints: w.Hints, Locality: w.Locality}
	return decide.ModeOnMove(m.Chain(), server, volume) == hoststate.LocalityDisabled, nil
}
