package locality

import (
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/scheduler"
)

// Inventory is the [Source] of a file: its attached volumes, and the claims made on it.
type Inventory struct {
	File   *inventory.Inventory
	Claims interface {
		Claims(ctx context.Context, marker string, limit int, keep func(*scheduler.Claim) bool) ([]scheduler.Claim, error)
	}
}

// Workloads puts an instance that has a claim on the claim's host, since on a
// file nothing else can show a move.
func (s Inventory) Workloads(ctx context.Context) ([]Workload, error) {
	byID := s.attached()
	claims := map[string]*scheduler.Claim{}
	// Keeping none visits every claim in one pass.
	if _, err := s.Claims.Claims(ctx, "", 1, func(c *scheduler.Claim) bool {
		if len(c.Volumes)+len(c.Pools) > 0 || byID[c.InstanceID] != nil {
			claims[c.InstanceID] = c
		}
		return false
	}); err != nil {
		return nil, err
	}
	for id, claim := range claims {
		if byID[id] == nil {
			byID[id] = &Workload{ID: id, ProjectID: claim.ProjectID}
		}
		s.addClaim(ctx, byID[id], claim)
	}
	workloads := make([]Workload, 0, len(byID))
	for _, w := range byID {
		workloads = append(workloads, *w)
	}
	return workloads, nil
}

func (s Inventory) attached() map[string]*Workload {
	byID := map[string]*Workload{}
	for i := range s.File.Volumes {
		volume := &s.File.Volumes[i]
		for _, id := range volume.AttachedTo {
			if byID[id] == nil {
				byID[id] = &Workload{ID: id, ProjectID: volume.ProjectID}
			}
			byID[id].use(volume)
		}
	}
	for i := range s.File.Cloud.Hosts {
		host := &s.File.Cloud.Hosts[i]
		for _, id := range host.Instances {
			if w := byID[id]; w != nil {
				w.Host = host.Name
			}
		}
	}
	return byID
}

func (s Inventory) addClaim(ctx context.Context, w *Workload, claim *scheduler.Claim) {
	w.Host = claim.Host
	for _, id := range claim.Volumes {
		volume, _ := s.File.Volume(ctx, id) // The file may have lost it since.
		w.use(volume)
	}
	for _, hold := range claim.Pools {
		if !hold.Follows {
			w.use(&hoststate.Volume{ID: hold.VolumeID, SizeGB: hold.SizeGB, Host: hold.Pool})
		}
	}
}

// use adds a volume, unless it is nil or there already.
func (w *Workload) use(volume *hoststate.Volume) {
	if volume != nil && !slices.Contains(w.Volumes, volume) {
		w.Volumes = append(w.Volumes, volume)
	}
}
