// Package fleet tells how full the hosts are, claims included.
package fleet

import (
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
)

// Viewer calls read with the host state, under a lock. [scheduler.Scheduler] is one.
type Viewer interface {
	View(read func(*hoststate.Snapshot)) error
}

// Amount is how much is in use of what may be handed out.
type Amount struct {
	Used     float64 `json:"used"`
	Capacity float64 `json:"capacity"`
}

func (a *Amount) add(b Amount) { a.Used, a.Capacity = a.Used+b.Used, a.Capacity+b.Capacity }

// Percent is a share in use, rounded down, so that 100 means full. It passes
// 100 where more is in use than may be.
type Percent int16

// Unmeasured is the Percent of a capacity that is absent, unknown or infinite.
const Unmeasured Percent = -1

// MarshalJSONTo writes Unmeasured as null.
func (p Percent) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if p == Unmeasured {
		return encoder.WriteToken(jsontext.Null)
	}
	return encoder.WriteToken(jsontext.Int(int64(p)))
}

func (a Amount) percent() Percent {
	if a.Capacity <= 0 {
		return Unmeasured
	}
	return Percent(max(0, min(999, math.Floor(100*a.Used/a.Capacity))))
}

func resourceUse(r *hoststate.Resource) Amount {
	return Amount{Used: float64(r.Used), Capacity: float64(max(0, r.Capacity()))}
}

// poolUse compares a pool's room with what it would have if it were empty. It
// is zero for a pool whose room is not a number.
func poolUse(p *hoststate.Pool) Amount {
	pool := *p
	pool.Closed = ""
	room := pool.Room(false)
	pool.ProvisionedGB, pool.HeldGB, pool.Free = 0, 0, pool.Total
	whole := pool.Room(false)
	if room.Kind != hoststate.CapacityKnown || whole.Kind != hoststate.CapacityKnown || whole.GB <= 0 {
		return Amount{}
	}
	return Amount{Used: whole.GB - room.GB, Capacity: whole.GB}
}

// Overview is every host, by columns: entry i of each describes Names[i].
type Overview struct {
	Totals Totals   `json:"totals"`
	Names  []string `json:"names"`
	// Zone holds positions in Zones. Disabled and Down hold positions in Names.
	Zones    []string  `json:"zones"`
	Zone     []int     `json:"zone"`
	Disabled []int     `json:"disabled"`
	Down     []int     `json:"down"`
	RAM      []Percent `json:"ram"`
	CPU      []Percent `json:"cpu"`
	// Pool is that of the host's fullest local pool.
	Pool []Percent `json:"pool"`
}

// Totals adds up all hosts and their local pools.
type Totals struct {
	Instances int    `json:"instances"`
	MemoryMB  Amount `json:"memory_mb"`
	VCPUs     Amount `json:"vcpus"`
	PoolGB    Amount `json:"pool_gb"`
}

type row struct {
	name, zone     string
	enabled, up    bool
	ram, cpu, pool Percent
}

// Summarize lists the hosts by zone and name. Claims wait while the state is read,
// so it sorts afterwards.
func Summarize(from Viewer) (*Overview, error) {
	var overview Overview
	var rows []row
	err := from.View(func(snapshot *hoststate.Snapshot) {
		rows = make([]row, 0, snapshot.All().Len())
		for h := range snapshot.Hosts() {
			rows = append(rows, overview.Totals.count(h))
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b row) int {
		if a.zone != b.zone {
			return strings.Compare(a.zone, b.zone)
		}
		return strings.Compare(a.name, b.name)
	})
	for _, r := range rows {
		overview.add(r)
	}
	return &overview, nil
}

func (t *Totals) count(h *hoststate.Host) row {
	ram, cpu, fullest := resourceUse(&h.MemoryMB), resourceUse(&h.VCPUs), Unmeasured
	t.Instances += len(h.Instances)
	t.MemoryMB.add(ram)
	t.VCPUs.add(cpu)
	for _, pool := range h.Pools {
		use := poolUse(pool)
		t.PoolGB.add(use)
		fullest = max(fullest, use.percent())
	}
	return row{
		name: h.Name, zone: h.Zones[0], enabled: h.Enabled, up: h.Up,
		ram: ram.percent(), cpu: cpu.percent(), pool: fullest,
	}
}

func (o *Overview) add(r row) {
	if len(o.Zones) == 0 || o.Zones[len(o.Zones)-1] != r.zone {
		o.Zones = append(o.Zones, r.zone)
	}
	if !r.enabled {
		o.Disabled = append(o.Disabled, len(o.Names))
	}
	if !r.up {
		o.Down = append(o.Down, len(o.Names))
	}
	o.Names, o.Zone = append(o.Names, r.name), append(o.Zone, len(o.Zones)-1)
	o.RAM, o.CPU, o.Pool = append(o.RAM, r.ram), append(o.CPU, r.cpu), append(o.Pool, r.pool)
}
