package planning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Capacity is how many more instances of a request fit.
type Capacity struct {
	Fits int `json:"fits"`
	// Exact says that placing that many succeeds, and one more fails. If not, Delegated or Warnings say why.
	Exact bool           `json:"exact"`
	Zones map[string]int `json:"zones"`
	// LimitedBy is the first of Limits, or empty if there is none.
	LimitedBy string  `json:"limited_by"`
	Limits    []Limit `json:"limits"`
	// FitsLocal is the count if all volumes must be on the host. It is nil for a request without volumes.
	FitsLocal *int `json:"fits_local,omitzero"`
	// LeftOver is the room that is then still free on the hosts that suit the request.
	LeftOver  Amounts                `json:"left_over"`
	Delegated []scheduler.Delegation `json:"delegated,omitempty"`
	Warnings  []string               `json:"warnings,omitempty"`
}

// Limit is a filter, and the hosts on which it refuses the next instance.
type Limit struct {
	Filter string `json:"filter"`
	// RunsOut is what the hosts lack. It is empty for those that do not suit the request at all.
	RunsOut string `json:"runs_out,omitempty"`
	Hosts   int    `json:"hosts"`
	// Fits is how many those hosts take before that.
	Fits    int    `json:"fits"`
	Example string `json:"example"`
}

// Amounts is room on hosts, after allocation ratios.
type Amounts struct {
	VCPUs    int64 `json:"vcpus"`
	MemoryMB int64 `json:"memory_mb"`
	DiskGB   int64 `json:"disk_gb"`
}

func (a *Amounts) add(b Amounts) {
	a.VCPUs, a.MemoryMB, a.DiskGB = a.VCPUs+b.VCPUs, a.MemoryMB+b.MemoryMB, a.DiskGB+b.DiskGB
}

// maxRoom is the most that one host is taken to have, so that no sum wraps around.
const maxRoom = 1 << 40

// roomAfter is what a host has free once it has n more of a size. A disk that hosts share is not its own.
func roomAfter(h *hoststate.Host, size hoststate.Used, n int) Amounts {
	unused := h.Unused()
	free := func(all, each int64) int64 { return min(max(all-int64(n)*each, 0), maxRoom) }
	room := Amounts{VCPUs: free(unused.VCPUs, size.VCPUs), MemoryMB: free(unused.MemoryMB, size.MemoryMB)}
	if sharedProvider(h, hoststate.ClassDiskGB) == nil {
		room.DiskGB = free(unused.DiskGB, size.DiskGB)
	}
	return room
}

// sharedProvider returns the provider that gives a host all its supply of a class, if other hosts use that too.
func sharedProvider(h *hoststate.Host, class string) (shared *hoststate.Provider) {
	if n := len(h.Providers); n == 0 || !h.Providers[n-1].Shared {
		return nil
	}
	for i := range h.Providers {
		if _, has := h.Providers[i].Inventories[class]; has && (shared != nil || !h.Providers[i].Shared) {
			return nil
		} else if has {
			shared = &h.Providers[i]
		}
	}
	return shared
}

// Capacity counts single instances, whatever number the request asks for.
func (p *Planner) Capacity(ctx context.Context, asked *scheduler.Request) (*Capacity, error) {
	if asked.Move {
		return nil, scheduler.Invalid("request.move", "capacity is counted for new instances only")
	}
	req := asked.OneInstance()
	capacity, err := p.count(ctx, req)
	if err == nil && asked.Shortlist {
		capacity.Exact = false
		capacity.Warnings = append(capacity.Warnings,
			"a shortlist also holds room on its alternates, so fewer fit until they are freed")
	}
	if err != nil || len(req.Volumes) == 0 {
		return capacity, err
	}
	if capacity.FitsLocal = new(capacity.Fits); !slices.ContainsFunc(req.Volumes, notStrict(req)) {
		return capacity, nil
	}
	req.Volumes = slices.Clone(req.Volumes)
	for i := range req.Volumes {
		req.Volumes[i].Locality = hoststate.StrictLocal
	}
	local, err := p.count(ctx, req)
	if err != nil {
		return nil, err
	}
	capacity.FitsLocal = &local.Fits
	return capacity, nil
}

func notStrict(req *scheduler.Request) func(hoststate.VolumeRequest) bool {
	return func(v hoststate.VolumeRequest) bool { return cmp.Or(v.Locality, req.Locality) != hoststate.StrictLocal }
}

func (p *Planner) count(ctx context.Context, req *scheduler.Request) (*Capacity, error) {
	t := p.newTally()
	job, err := p.Scheduler.CountInPlace(ctx, req, t.add)
	if err != nil {
		return nil, err
	} else if job != nil {
		return t.result(job, p.Scheduler.Chain()), nil
	}
	trial, err := p.Scheduler.Trial()
	if err != nil {
		return nil, err
	}
	return p.countOn(ctx, trial, req, maxFillWork, func(*scheduler.Job, *scheduler.Room) {})
}

// countOn shows each host to see, as it would be without HeadroomFilter.
func (p *Planner) countOn(
	ctx context.Context, trial *scheduler.Trial, req *scheduler.Request, work int,
	see func(*scheduler.Job, *scheduler.Room),
) (*Capacity, error) {
	job, err := trial.Prepare(ctx, req)
	if err != nil {
		return nil, err
	}
	t, withhold := p.newTally(), func(*scheduler.Room) {}
	if job.KeepsHeadroom() {
		if withhold, err = withheld(ctx, trial, job, work, t); err != nil {
			return nil, err
		}
	}
	if err := trial.Count(ctx, job, func(job *scheduler.Job, room *scheduler.Room) {
		see(job, room)
		withhold(room)
		t.add(job, room)
	}); err != nil {
		return nil, err
	}
	return t.result(job, trial.Chain()), nil
}

// tally adds up the hosts.
type tally struct {
	Capacity
	size   hoststate.Used
	zoneOf func(*hoststate.Host) string
	// drawn counts the instances that take their disk from each shared provider.
	drawn map[string]int
	// whyInexact say why the count is not exact.
	whyInexact []string
}

func (p *Planner) newTally() *tally {
	return &tally{Capacity: Capacity{Zones: map[string]int{}}, drawn: map[string]int{}, zoneOf: p.zoneOf}
}

func (t *tally) markInexact(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.whyInexact, text) {
		t.whyInexact = append(t.whyInexact, text)
	}
}

func (t *tally) add(job *scheduler.Job, room *scheduler.Room) {
	if len(t.Zones) == 0 {
		t.size, _ = hoststate.Standard(job.Terms.Resources)
	}
	h, fits, filter, reason := room.Host, room.Fits, room.StoppedBy, room.Reason
	if shared := sharedProvider(h, hoststate.ClassDiskGB); shared != nil && t.size.DiskGB > 0 {
		if left := max(int(h.Unused().DiskGB/t.size.DiskGB)-t.drawn[shared.ID], 0); left < fits {
			fits, filter, reason = left, "DiskFilter", func() string { return "shares its disk with other hosts" }
		}
		t.drawn[shared.ID] += fits
	}
	t.Fits += fits
	t.Zones[t.zoneOf(h)] += fits
	if !room.Excluded {
		t.LeftOver.add(roomAfter(h, t.size, fits))
	}
	if filter == "" {
		t.markInexact("at least this many fit: the count stops at %d for one host", scheduler.MaxPerHost)
		return
	}
	at := slices.IndexFunc(t.Limits, func(l Limit) bool {
		return l.Filter == filter && (l.RunsOut == "") == room.Excluded
	})
	if at < 0 {
		limit := Limit{Filter: filter, Example: h.Name + " " + cmp.Or(reason(), "is ruled out for this request")}
		if !room.Excluded {
			limit.RunsOut = runsOut(job, filter)
		}
		at, t.Limits = len(t.Limits), append(t.Limits, limit)
	}
	t.Limits[at].Hosts++
	t.Limits[at].Fits += fits
}

func runsOut(job *scheduler.Job, filter string) string {
	if filter != "TraitsFilter" {
		return cmp.Or(scheduler.Consumable(filter), "what "+filter+" allows")
	}
	return strings.Join(hoststate.OtherClasses(job.Terms.Resources), " or ")
}

func (t *tally) result(job *scheduler.Job, chain *scheduler.Chain) *Capacity {
	rank := func(l Limit) int { return min(len(l.RunsOut), 1) }
	slices.SortFunc(t.Limits, func(a, b Limit) int {
		return cmp.Or(rank(b)-rank(a), b.Hosts-a.Hosts, b.Fits-a.Fits, cmp.Compare(a.Filter, b.Filter))
	})
	if len(t.Limits) > 0 {
		t.LimitedBy = t.Limits[0].Filter
	}
	group := job.Group()
	if (chain.HostSubsetSize > 1 || chain.ShuffleBest) &&
		(job.KeepsHeadroom() || group != nil && group.Policy == hoststate.Affinity) {
		t.markInexact("the count can depend on the order of hosts, which the configuration makes random")
	}
	if job.KeepsHeadroom() && job.SpreadsVolumes() {
		t.markInexact("the count can depend on the order of hosts, which the group's volumes bear on")
	}
	t.Delegated, t.Warnings = job.Delegated(), slices.Concat(t.whyInexact, job.Warnings())
	t.Exact = len(t.whyInexact)+len(t.Delegated) == 0
	return &t.Capacity
}
