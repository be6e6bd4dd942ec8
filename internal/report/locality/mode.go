package locality

import (
	"context"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Modes tells a volume's locality mode as the scheduler does for a move of its server.
type Modes struct {
	Chain func() *scheduler.Chain
	Types decide.VolumeTypes
}

func (m *Modes) disabled(ctx context.Context, w *Workload, v *hoststate.Volume) (bool, error) {
	server := hoststate.Request{Flavor: hoststate.Flavor{ExtraSpecs: w.ExtraSpecs}, Hints: w.Hints, Locality: w.Locality}
	return decide.LocalityDisabled(ctx, m.Chain(), m.Types, server, v, w.VolumeModes[strings.ToLower(v.ID)])
}
