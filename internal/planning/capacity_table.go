package planning

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Limits on a [Table].
const (
	maxFlavors       = 1000
	maxStrandedHosts = 20
)

// Table is the capacity for each flavor by itself, and the room that none can use.
type Table struct {
	Flavors []FlavorCapacity `json:"flavors"`
	// Free is the room on the hosts in service.
	Free Amounts `json:"free"`
	// Stranded is what each host would have left even if it were filled with the flavor that
	// uses most of that resource. It is nil if there are no flavors.
	Stranded *Amounts `json:"stranded,omitzero"`
	// StrandedHosts has those with the largest share of it.
	StrandedHosts []StrandedHost `json:"stranded_hosts"`
	Pools         PoolRoom       `json:"pools"`
	Warnings      []string       `json:"warnings,omitempty"`
}

// FlavorCapacity is a row of a [Table].
type FlavorCapacity struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Size is what one instance takes.
	Size Amounts `json:"size"`
	Capacity
}

// StrandedHost is a host's part of the stranded room.
type StrandedHost struct {
	Host string `json:"host"`
	Amounts

	share float64
}

// PoolRoom is the measured room for volumes in the local pools of the hosts in service.
type PoolRoom struct {
	RoomGB          float64 `json:"room_gb"`
	LargestVolumeGB float64 `json:"largest_volume_gb"`
}

// Table counts all flavors on one copy of the host state.
func (p *Planner) Table(ctx context.Context) (*Table, error) {
	table := &Table{}
	flavors, err := p.flavors(ctx, table)
	if err != nil {
		return nil, err
	}
	trial, err := p.Scheduler.Trial()
	if err != nil {
		return nil, err
	}
	left := table.measure(trial.Snapshot())
	keepLeast := func(job *scheduler.Job, room *scheduler.Room) {
		if least := left[room.Host.Index]; least != nil && room.Fits > 0 {
			taken, _ := hoststate.Standard(job.Terms.Resources)
			after := roomAfter(room.Host, taken, room.Fits)
			least.Amounts = Amounts{
				min(least.VCPUs, after.VCPUs), min(least.MemoryMB, after.MemoryMB), min(least.DiskGB, after.DiskGB),
			}
		}
	}
	for _, flavor := range flavors {
		req := &scheduler.Request{Request: hoststate.Request{Flavor: flavor}, DryRun: true}
		size := req.Size()
		capacity, err := p.countOn(ctx, trial, req, 2*maxFillWork/len(flavors), keepLeast)
		if scheduler.CodeOf(err) == scheduler.BadRequest { // Nor would it boot.
			capacity = &Capacity{Exact: true, Warnings: []string{err.Error()}}
		} else if err != nil {
			return nil, err
		}
		table.Flavors = append(table.Flavors, FlavorCapacity{flavor.ID, flavor.Name, Amounts(size), *capacity})
	}
	if len(flavors) > 0 {
		table.addStranded(trial.Snapshot(), left)
	}
	return table, nil
}

// flavors lists the smallest first.
func (p *Planner) flavors(ctx context.Context, table *Table) (flavors []hoststate.Flavor, err error) {
	if p.File != nil {
		flavors = slices.Clone(p.File.Flavors)
	} else if p.Flavors != nil {
		if flavors, err = p.Flavors(ctx); err != nil {
			return nil, scheduler.Failure(scheduler.Unavailable, "the flavors could not be listed", err)
		}
	}
	slices.SortFunc(flavors, func(a, b hoststate.Flavor) int {
		return cmp.Or(cmp.Compare(a.MemoryMB, b.MemoryMB), cmp.Compare(a.VCPUs, b.VCPUs), cmp.Compare(a.ID, b.ID))
	})
	if len(flavors) > maxFlavors {
		table.Warnings = append(table.Warnings,
			fmt.Sprintf("only the smallest %d of %d flavors are counted", maxFlavors, len(flavors)))
	}
	return flavors[:min(len(flavors), maxFlavors)], nil
}

// measure adds up the room of the hosts in service, and returns that of each by Host.Index.
func (t *Table) measure(cloud *hoststate.Snapshot) []*StrandedHost {
	free := make([]*StrandedHost, cloud.All().Blocks()*64)
	for h := range cloud.Hosts() {
		if !h.Enabled || !h.Up {
			continue
		}
		free[h.Index] = &StrandedHost{Host: h.Name, Amounts: roomAfter(h, hoststate.Used{}, 0)}
		t.Free.add(free[h.Index].Amounts)
		for _, pool := range h.Pools {
			if room := pool.Room(false); room.Kind == hoststate.CapacityKnown && room.GB > 0 {
				t.Pools = PoolRoom{t.Pools.RoomGB + room.GB, max(t.Pools.LargestVolumeGB, room.GB)}
			}
		}
	}
	return free
}

func (t *Table) addStranded(cloud *hoststate.Snapshot, left []*StrandedHost) {
	t.Stranded = &Amounts{}
	for index, host := range left {
		if host == nil || host.Amounts == (Amounts{}) {
			continue
		}
		h := cloud.At(index)
		share := func(amount int64, of *hoststate.Resource) float64 {
			return float64(amount) / float64(max(of.Capacity(), 1))
		}
		host.share = share(host.VCPUs, &h.VCPUs) + share(host.MemoryMB, &h.MemoryMB)
		t.Stranded.add(host.Amounts)
		t.StrandedHosts = append(t.StrandedHosts, *host)
	}
	slices.SortStableFunc(t.StrandedHosts, func(a, b StrandedHost) int { return cmp.Compare(b.share, a.share) })
	t.StrandedHosts = slices.Clone(t.StrandedHosts[:min(len(t.StrandedHosts), maxStrandedHosts)])
}
