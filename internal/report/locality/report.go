// Package locality tells which servers are away from their volumes.
package locality

import (
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/volumestate"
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
	ID     string            `json:"id,omitempty"`
	SizeGB float64           `json:"size_gb"`
	State  volumestate.State `json:"state"`
	Pool   string            `json:"pool,omitempty"`
	// Hosts lists the compute hosts that hold a copy.
	Hosts []string `json:"hosts,omitempty"`
}

// Page returns up to limit of the servers after marker that keep accepts.
func (r *Report) Page(marker string, limit int, keep func(*Server) bool) []Server {
	start, found := r.find(marker)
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

// find returns where a server is in Servers, or would be.
func (r *Report) find(id string) (at int, found bool) {
	return slices.BinarySearchFunc(r.Servers, id, func(s Server, id string) int { return strings.Compare(s.InstanceID, id) })
}

func (r *Report) add(snapshot *hoststate.Snapshot, w *Workload) {
	if w.Host == "" || len(w.Volumes) == 0 {
		return
	}
	server := Server{InstanceID: w.ID, Name: w.Name, ProjectID: w.ProjectID, Host: w.Host}
	for _, v := range w.Volumes {
		volume := Volume{ID: v.ID, SizeGB: v.SizeGB, Pool: v.Host}
		volume.State, volume.Hosts = volumestate.Of(snapshot, v, w.Host)
		server.Volumes = append(server.Volumes, volume)
		switch volume.State {
		case volumestate.Local:
			r.Summary.LocalGB += v.SizeGB
		case volumestate.Away:
			r.Summary.AwayGB += v.SizeGB
			server.Away, server.AwayGB = true, server.AwayGB+v.SizeGB
		case volumestate.Shared:
			r.Summary.SharedGB += v.SizeGB
		case volumestate.Unmapped:
			r.Summary.UnmappedGB += v.SizeGB
		}
	}
	r.Summary.Servers++
	if server.Away {
		r.Summary.ServersAway++
	}
	r.Servers = append(r.Servers, server)
}
