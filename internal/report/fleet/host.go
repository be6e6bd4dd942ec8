package fleet

import (
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// Host is one host in full.
type Host struct {
	Name       string   `json:"name"`
	Zones      []string `json:"zones"`
	Enabled    bool     `json:"enabled"`
	Up         bool     `json:"up"`
	Instances  int      `json:"instances"`
	Aggregates []string `json:"aggregates"`
	Traits     []string `json:"traits"`
	MemoryMB   Amount   `json:"memory_mb"`
	VCPUs      Amount   `json:"vcpus"`
	DiskGB     Amount   `json:"disk_gb"`
	Pools      []Pool   `json:"pools"`
	// Servers and Volumes are the first, in id order, of Instances and of VolumeCount.
	Servers     []Server `json:"servers"`
	Volumes     []Volume `json:"volumes"`
	VolumeCount int      `json:"volume_count"`
	// VolumesError says why Volumes is empty, if they could not be listed.
	VolumesError string `json:"volumes_error,omitempty"`
}

// Pool is one of a host's local pools.
type Pool struct {
	Name string `json:"name"`
	Thin bool   `json:"thin"`
	// GB is absent where the pool's room is not a number.
	GB Amount `json:"gb,omitzero"`
	// Free words what the backend reports, such as "420 GB" or "unknown".
	Free string `json:"free"`
	// Closed says why the pool takes no new volume.
	Closed string `json:"closed,omitempty"`
}

// Describe lists up to limit servers, and no volumes. It returns nil if there is no host of that name.
func Describe(from Viewer, name string, limit int) (host *Host, _ error) {
	var ids []string
	err := from.View(func(snapshot *hoststate.Snapshot) {
		if h := snapshot.Host(name); h != nil {
			host, ids = describe(h), slices.Clone(h.Instances)
		}
	})
	if host == nil {
		return nil, err
	}
	ids = texts.Set(ids) // A server that is resized in place is counted twice.
	host.Instances = len(ids)
	for _, id := range ids[:min(limit, len(ids))] {
		host.Servers = append(host.Servers, Server{InstanceID: id})
	}
	return host, err
}

func describe(h *hoststate.Host) *Host {
	host := &Host{
		Name: h.Name, Zones: slices.Clone(h.Zones), Enabled: h.Enabled, Up: h.Up,
		Traits:   slices.Clone(h.Traits),
		MemoryMB: resourceUse(&h.MemoryMB), VCPUs: resourceUse(&h.VCPUs), DiskGB: resourceUse(&h.DiskGB),
	}
	for _, aggregate := range h.Aggregates {
		host.Aggregates = append(host.Aggregates, aggregate.Name)
	}
	for _, p := range h.Pools {
		host.Pools = append(host.Pools,
			Pool{Name: p.Name, Thin: p.Thin, GB: poolUse(p), Free: p.Free.String(), Closed: p.Closed})
	}
	return host
}
