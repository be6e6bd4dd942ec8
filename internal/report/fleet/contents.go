package fleet

import (
	"cmp"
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
	// listingWait is how long a host's description waits for its volumes. The listing goes on, for the next caller.
	listingWait = 3 * time.Second
	// listingTimeout ends a listing.
	listingTimeout = time.Minute
	// cachedHosts is how many hosts' volumes are kept.
	cachedHosts = 32
)

// Server is a server or a pod on a host.
type Server struct {
	InstanceID string `json:"instance_id"`
	Name       string `json:"name,omitempty"`
	// Away says that it is away from a volume.
	Away bool `json:"away,omitzero"`
}

// Volume has a copy on a host.
type Volume struct {
	ID     string  `json:"id"`
	Name   string  `json:"name,omitempty"`
	SizeGB float64 `json:"size_gb"`
	// AttachedTo has its servers, wherever they run.
	AttachedTo []string `json:"attached_to"`
}

// Sources are what [Contents] reads.
type Sources struct {
	State Viewer
	Cloud rollout.Reader
	// Names has at least those of a host's servers, by id. It and Locality may be nil.
	Names    func(ctx context.Context, host string) (map[string]string, error)
	Locality *locality.Monitor
	// Reuse is how long a host's volumes and names are kept.
	Reuse time.Duration
}

// Contents tells what is on a host, beyond the host state.
type Contents struct {
	Sources
	listings *cache.Cache[listing]
}

type listing struct {
	names   map[string]string
	volumes []Volume
}

// NewContents returns contents that are safe for concurrent use.
func NewContents(sources Sources) *Contents {
	return &Contents{Sources: sources, listings: cache.New[listing](cachedHosts)}
}

// AddTo gives a host up to limit volumes, and fills in its servers' names and whether they are away.
// If the cloud fails, it sets VolumesError.
func (c *Contents) AddTo(ctx context.Context, host *Host, limit int) {
	ctx, cancel := context.WithTimeout(ctx, listingWait)
	defer cancel()
	var report *locality.Report
	if c.Locality != nil {
		report = c.Locality.Current(ctx)
	}
	listed, err := c.listings.Get(ctx, host.Name, func(ctx context.Context) (listing, time.Duration, error) {
		return c.list(ctx, host.Name)
	})
	for i := range host.Servers {
		server := &host.Servers[i]
		server.Name = listed.names[server.InstanceID]
		// The report knows a pod by its name.
		known := cmp.Or(report.Server(server.InstanceID), report.Server(server.Name))
		server.Away = known != nil && known.Away && known.Host == host.Name
	}
	switch {
	case err == nil:
		host.VolumeCount, host.Volumes = len(listed.volumes), listed.volumes[:min(limit, len(listed.volumes))]
	case ctx.Err() != nil:
		host.VolumesError = "the volumes are still being listed"
	default:
		host.VolumesError = fmt.Sprintf("the volumes cannot be listed: %v", err)
	}
}

func (c *Contents) list(ctx context.Context, host string) (listed listing, keep time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	began := time.Now()
	if c.Names != nil {
		listed.names, _ = c.Names(ctx, host) // Without names, servers go by their ids.
	}
	if listed.volumes, err = c.listVolumes(ctx, host); c.Reuse > 0 {
		keep = time.Since(began) + c.Reuse
	}
	return listed, keep, err
}

func (c *Contents) listVolumes(ctx context.Context, host string) (volumes []Volume, _ error) {
	listed, err := c.Cloud.Volumes(ctx, host)
	if err != nil {
		return nil, err
	}
	// Kubernetes lists all its volumes, and claims wait while the state is read.
	for some := range slices.Chunk(listed, 512) {
		if err := c.State.View(func(snapshot *hoststate.Snapshot) {
			for i := range some {
				if v := &some[i]; hasCopyOn(snapshot, v, host) {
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

func hasCopyOn(snapshot *hoststate.Snapshot, v *rollout.Volume, host string) bool {
	if v.Longhorn != nil {
		return slices.ContainsFunc(v.Longhorn.Replicas, func(r rollout.Replica) bool { return r.Host == host })
	}
	state, _ := volumestate.Of(snapshot, &v.Volume, host)
	return state == volumestate.Local || v.On == host
}
