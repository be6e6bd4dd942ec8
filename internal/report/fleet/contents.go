package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/volumestate"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/support/cache"
)

const (
	// volumesWait is how long a host's description waits for its volumes. The listing goes on, for the next caller.
	volumesWait = 3 * time.Second
	// listingTimeout ends a listing.
	listingTimeout = time.Minute
	// cachedHosts is how many hosts' volumes are kept.
	cachedHosts = 32
)

// Server is a server or a pod on a host.
type Server struct {
	InstanceID string `json:"instance_id"`
	// Name and Away are known only for a server that is in the locality report.
	Name string `json:"name,omitempty"`
	Away bool   `json:"away,omitzero"`
}

// Volume has a copy on a host.
type Volume struct {
	ID     string  `json:"id"`
	Name   string  `json:"name,omitempty"`
	SizeGB float64 `json:"size_gb"`
	// AttachedTo has its servers, wherever they run.
	AttachedTo []string `json:"attached_to"`
}

// Contents tells what is on a host, beyond the host state.
type Contents struct {
	state    Viewer
	cloud    rollout.Reader
	locality *locality.Monitor
	reuse    time.Duration
	volumes  *cache.Cache[[]Volume]
}

// NewContents returns contents that reuse a host's list of volumes for a time. The monitor may be nil.
func NewContents(state Viewer, cloud rollout.Reader, monitor *locality.Monitor, reuse time.Duration) *Contents {
	return &Contents{state: state, cloud: cloud, locality: monitor, reuse: reuse, volumes: cache.New[[]Volume](cachedHosts)}
}

// AddTo gives a host up to limit volumes, and tells more of its servers. An outage of the storage costs only the volumes.
func (c *Contents) AddTo(ctx context.Context, host *Host, limit int) {
	ctx, cancel := context.WithTimeout(ctx, volumesWait)
	defer cancel()
	c.describeServers(ctx, host)
	volumes, err := c.volumes.Get(ctx, host.Name, func(ctx context.Context) ([]Volume, time.Duration, error) {
		began := time.Now()
		volumes, err := c.listVolumes(ctx, host.Name)
		if c.reuse == 0 {
			return volumes, 0, err
		}
		return volumes, time.Since(began) + c.reuse, err
	})
	switch {
	case err == nil:
		host.VolumeCount, host.Volumes = len(volumes), volumes[:min(limit, len(volumes))]
	case ctx.Err() != nil:
		host.VolumesError = "the volumes are still being listed"
	default:
		host.VolumesError = fmt.Sprintf("the volumes cannot be listed: %v", err)
	}
}

func (c *Contents) describeServers(ctx context.Context, host *Host) {
	if c.locality == nil {
		return
	}
	report := c.locality.Current(ctx)
	for i := range host.Servers {
		server := &host.Servers[i]
		if known := report.Server(server.InstanceID); known != nil {
			server.Name, server.Away = known.Name, known.Away && known.Host == host.Name
		}
	}
}

func (c *Contents) listVolumes(ctx context.Context, host string) (volumes []Volume, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	listed, err := c.cloud.Volumes(ctx, host)
	if err != nil {
		return nil, err
	}
	// Kubernetes lists all its volumes, and claims wait while the state is lent.
	for some := range slices.Chunk(listed, 512) {
		if err := c.state.View(func(snapshot *hoststate.Snapshot) {
			for i := range some {
				v := &some[i]
				if state, _ := volumestate.Of(snapshot, &v.Volume, host); state == volumestate.Local || v.On == host {
					volumes = append(volumes, Volume{ID: v.ID, Name: v.Name, SizeGB: v.SizeGB, AttachedTo: v.AttachedTo})
				}
			}
		}); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(volumes, func(a, b Volume) int { return strings.Compare(a.ID, b.ID) })
	return volumes, nil
}
