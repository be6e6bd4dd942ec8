package fleet

import (
	"slices"

	"github.com/berth/berth/hoststate"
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

// Describe returns nil if there is no host of that name.
func Describe(from Viewer, name string) (host *Host, err error) {
	err = from.View(func(snapshot *hoststate.Snapshot) {
		if h := snapshot.Host(name); h != nil {
			host = describe(h)
		}
	})
	return host, err
}

func describe(h *hoststate.Host) *Host {
	host := &Host{
		Name: h.Name, Zones: slices.Clone(h.Zones), Enabled: h.Enabled, Up: h.Up, Instances: len(h.Instances),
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
