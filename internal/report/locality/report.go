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
	// DisabledGB is that of the volumes with LocalityDisabled, which AwayGB leaves out.
	DisabledGB float64 `json:"disabled_gb"`
	SharedGB   float64 `json:"shared_gb"`
	UnmappedGB float64 `json:"unmapped_gb"`
}

// Server is one server and where its volumes are.
type Server struct {
	InstanceID string `json:"instance_id"`
	Name       string `json:"name,omitempty"`
	ProjectID  string `json:"project_id,omitempty"`
	Host       string `json:"host"`
	// Status is Nova's.
	Status string `json:"-"`
	// Away says that a volume is away that should be local. AwayGB is the size of all such.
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
	// LocalityDisabled says, of a volume that is away, that it need not be local.
	LocalityDisabled bool `json:"locality_disabled,omitempty"`
	// OnAttach is set only in the API's answers.
	OnAttach *Verdict `json:"on_attach,omitempty"`
	// OnlyHinted says that the server's hint names it, and it is not attached.
	OnlyHinted bool `json:"-"`
	// Migrated says, of a volume that is away, that it was seen to change pools while its server stayed on its host.
	Migrated bool `json:"-"`
}

// Verdict is what locality.on_attach: move does about a [Stray], and why.
type Verdict struct {
	Status string `json:"status"`
	Reason string `json:"reason"`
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

// Server returns the server with an id, or nil. The report may be nil.
func (r *Report) Server(id string) *Server {
	if r == nil {
		return nil
	}
	if at, found := r.find(id); found {
		return &r.Servers[at]
	}
	return nil
}

// find returns where a server is in Servers, or would be.
func (r *Report) find(id string) (at int, found bool) {
	return slices.BinarySearchFunc(r.Servers, id, func(s Server, id string) int {
		return strings.Compare(s.InstanceID, id)
	})
}

// add appends a server, unless it has no host or no volume.
func (r *Report) add(server Server) {
	if server.Host == "" || len(server.Volumes) == 0 {
		return
	}
	for i := range server.Volumes {
		switch v := &server.Volumes[i]; v.State {
		case volumestate.Local:
			r.Summary.LocalGB += v.SizeGB
		case volumestate.Away:
			if v.LocalityDisabled {
				r.Summary.DisabledGB += v.SizeGB
			} else {
				r.Summary.AwayGB += v.SizeGB
			}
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

// with returns a later report, in which some servers, in id order, are new, changed or gone.
func (r *Report) with(changed []Server, observedAt time.Time) *Report {
	if len(changed) == 0 {
		return &Report{ObservedAt: observedAt, Summary: r.Summary, Servers: r.Servers}
	}
	next := &Report{ObservedAt: observedAt, Servers: make([]Server, 0, len(r.Servers)+len(changed))}
	for kept := r.Servers; len(kept)+len(changed) > 0; {
		if len(changed) == 0 || len(kept) > 0 && kept[0].InstanceID < changed[0].InstanceID {
			next.add(kept[0])
			kept = kept[1:]
			continue
		}
		if len(kept) > 0 && kept[0].InstanceID == changed[0].InstanceID {
			kept = kept[1:]
		}
		next.add(changed[0])
		changed = changed[1:]
	}
	return next
}

// locate traces a workload's volumes to hosts.
func locate(snapshot *hoststate.Snapshot, w *Workload) Server {
	server := Server{InstanceID: w.ID, Name: w.Name, ProjectID: w.ProjectID, Host: w.Host, Status: w.Status}
	for _, v := range w.Volumes {
		volume := Volume{ID: v.ID, SizeGB: v.SizeGB, Pool: v.Host, OnlyHinted: slices.Contains(w.OnlyHinted, v.ID)}
		if slices.Contains(w.Shared, v.ID) {
			volume.State = volumestate.Shared
		} else if volume.State, volume.Hosts = volumestate.Of(snapshot, v, w.Host); volume.State == volumestate.Away {
			volume.LocalityDisabled = slices.Contains(w.Disabled, v.ID)
		}
		server.Volumes = append(server.Volumes, volume)
	}
	return server
}
