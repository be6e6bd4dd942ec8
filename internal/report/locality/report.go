// Package locality tells which servers are away from their volumes.
package locality

import (
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
)

// State says where a volume is, as seen from the server that uses it.
type State string

// The states of a [Volume]. Only Away counts against a server.
const (
	// Local is a volume with a copy on the server's host.
	Local State = "local"
	// Away is a volume whose copies are all on other compute hosts.
	Away State = "away"
	// Shared is a volume on storage that is equally near to all hosts.
	Shared State = "shared"
	// Unmapped is a volume that cannot be traced to a compute host.
	Unmapped State = "unmapped"
)

// Report covers every server that has a host and a volume. It never changes.
type Report struct {
	// ObservedAt is when the source began to read.
	ObservedAt time.Time `json:"observed_at"`
	Summary    Summary   `json:"summary"`
	// Servers is in id order.
	Servers []Server `json:"servers"`
}

// Summary adds up a report. A volume counts once for each server that uses it.
type Summary struct {
	Servers     int     `json:"servers"`
	ServersAway int     `json:"servers_away"`
	LocalGB     float64 `json:"local_gb"`
	AwayGB      float64 `json:"away_gb"`
	SharedGB    float64 `json:"shared_gb"`
	UnmappedGB  float64 `json:"unmapped_gb"`
}

// Server is one server and where its volumes are.
type Server struct {
	InstanceID string `json:"instance_id"`
	Name       string `json:"name,omitempty"`
	ProjectID  string `json:"project_id,omitempty"`
	Host       string `json:"host"`
	// Away says that at least one volume is.
	Away    bool     `json:"away"`
	AwayGB  float64  `json:"away_gb"`
	Volumes []Volume `json:"volumes"`
}

// Volume is one of a server's volumes.
type Volume struct {
	// ID is empty for a volume that exists only as room in a claim.
	ID     string  `json:"id,omitempty"`
	SizeGB float64 `json:"size_gb"`
	State  State   `json:"state"`
	Pool   string  `json:"pool,omitempty"`
	// Hosts lists the compute hosts that hold a copy.
	Hosts []string `json:"hosts,omitempty"`
}

// Page returns up to limit of the servers after marker that keep accepts.
func (r *Report) Page(marker string, limit int, keep func(*Server) bool) []Server {
	start, found := slices.BinarySearchFunc(r.Servers, marker, func(s Server, id string) int { return strings.Compare(s.InstanceID, id) })
	if found {
		start++
	}
	page := []Server{}
	for i := start; i < len(r.Servers) && len(page) < limit; i++ {
		if keep(&r.Servers[i]) {
			page = append(page, r.Servers[i])
		}
	}
	return page
}

func (r *Report) add(snapshot *hoststate.Snapshot, w *Workload) {
	if w.Host == "" || len(w.Volumes) == 0 {
		return
	}
	server := Server{InstanceID: w.ID, Name: w.Name, ProjectID: w.ProjectID, Host: w.Host}
	for _, v := range w.Volumes {
		volume := locate(snapshot, v, w.Host)
		server.Volumes = append(server.Volumes, volume)
		switch volume.State {
		case Local:
			r.Summary.LocalGB += v.SizeGB
		case Away:
			r.Summary.AwayGB += v.SizeGB
			server.Away, server.AwayGB = true, server.AwayGB+v.SizeGB
		case Shared:
			r.Summary.SharedGB += v.SizeGB
		case Unmapped:
			r.Summary.UnmappedGB += v.SizeGB
		}
	}
	r.Summary.Servers++
	if server.Away {
		r.Summary.ServersAway++
	}
	r.Servers = append(r.Servers, server)
}

func locate(snapshot *hoststate.Snapshot, v *hoststate.Volume, host string) Volume {
	volume := Volume{ID: v.ID, SizeGB: v.SizeGB, Pool: v.Host, State: Unmapped}
	for _, index := range snapshot.Holders(v) {
		volume.Hosts = append(volume.Hosts, snapshot.At(index).Name)
	}
	switch {
	case slices.Contains(volume.Hosts, host):
		volume.State = Local
	case len(volume.Hosts) > 0:
		volume.State = Away
	case v.Host != "" && snapshot.Locate(v.Host, v.Cluster).Reach == hoststate.ReachShared:
		volume.State = Shared
	}
	return volume
}
