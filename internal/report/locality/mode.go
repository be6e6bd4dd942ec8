package locality

import (
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// modeSpec is the extra spec by which a flavor or a volume type names a mode.
const modeSpec = "berth:data_locality"

// Modes tells a volume's locality mode as the scheduler does for a move of its server. A test holds the two together.
type Modes struct {
	Chain func() *scheduler.Chain
	Types interface {
		VolumeType(ctx context.Context, name string) (*hoststate.VolumeType, error)
	}
}

func (m *Modes) disabled(ctx context.Context, w *Workload, v *hoststate.Volume) (bool, error) {
	if slices.Contains(w.Hints[hoststate.HintVolume], v.ID) {
		return false, nil
	}
	named := []string{w.Hints.First(hoststate.HintLocality), w.ExtraSpecs[modeSpec]}
	if v.Type != "" {
		found, err := m.Types.VolumeType(ctx, v.Type)
		if err == nil {
			named = append(named, found.ExtraSpecs[modeSpec])
		} else if !errors.Is(err, hoststate.ErrNotFound) {
			return false, err
		}
	}
	for _, text := range named {
		if mode := hoststate.Locality(text); mode.Valid() {
			return mode == hoststate.LocalityDisabled, nil
		}
	}
	return m.Chain().Locality == hoststate.LocalityDisabled, nil
}
