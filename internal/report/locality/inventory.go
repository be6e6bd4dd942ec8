package locality

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/scheduler"
)

// Inventory is the [Source] of a file: its attached volumes, and the claims made on it.
type Inventory struct {
	File      *inventory.Inventory
	Scheduler *scheduler.Scheduler
}

// lifetimePerThousand is how long a report is reused, for each 1,000 claims, volumes and instances that
// making it visits. It keeps reports to a few percent of a core, however often they are asked for.
const lifetimePerThousand = 100 * time.Millisecond

// Monitor returns a monitor that makes reports when they are asked for. Those of a small inventory are never reused.
func (s Inventory) Monitor() *Monitor {
	inFile := len(s.File.Volumes)
	for i := range s.File.Cloud.Hosts {
		inFile += len(s.File.Cloud.Hosts[i].Instances)
	}
	m := NewMonitor(s, s.Scheduler, 0)
	m.Modes = &Modes{Chain: s.Scheduler.Chain, Types: s.File}
	m.lifetime = func() time.Duration {
		return time.Duration((inFile+s.Scheduler.Status().Claims)/1000) * lifetimePerThousand
	}
	return m
}

// Workloads puts an instance that has a claim on the claim's host, since on a
// file nothing else can show a move.
func (s Inventory) Workloads(ctx context.Context) ([]Workload, Feed, error) {
	claims, err := s.Scheduler.List(ctx, scheduler.ClaimQuery{})
	if err != nil {
		return nil, nil, err
	}
	byID, err := s.attached()
	if err != nil {
		return nil, nil, err
	}
	for claim := range claims {
		id := claim.InstanceID
		if byID[id] == nil {
			if len(claim.Volumes)+len(claim.Pools) == 0 || claim.VolumeMove {
				continue
			}
			byID[id] = &Workload{ID: id, ProjectID: claim.ProjectID}
		}
		s.addClaim(ctx, byID[id], claim)
	}
	workloads := make([]Workload, 0, len(byID))
	for _, w := range byID {
		workloads = append(workloads, *w)
	}
	return workloads, nil, nil
}

// attached takes the hosts from the host state, as a rollout may have moved a server that the file lists.
func (s Inventory) attached() (map[string]*Workload, error) {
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
	for i := range s.File.Servers {
		server := &s.File.Servers[i]
		if w := byID[server.ID]; w != nil {
			booted := &server.Request
			w.Name, w.Hints, w.ExtraSpecs, w.Locality = server.Name, booted.Hints, booted.Flavor.ExtraSpecs, booted.Locality
		}
	}
	return byID, s.Scheduler.View(func(cloud *hoststate.Snapshot) {
		for id, w := range byID {
			for _, index := range cloud.ReportedOn(id) {
				w.Host = cloud.At(index).Name
			}
		}
	})
}

func (s Inventory) addClaim(ctx context.Context, w *Workload, claim *scheduler.Claim) {
	w.Host = claim.Host
	if needs := claim.Needs; needs != nil {
		w.Hints, w.ExtraSpecs, w.Locality, w.VolumeModes = claim.Hints, needs.ExtraSpecs, needs.Locality, needs.Modes
	}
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
