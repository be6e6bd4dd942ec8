package planning

import (
	"cmp"
	"context"
	"strconv"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// maxFillWork bounds instances × hosts, where instances have to be placed one by one.
const maxFillWork = 2_000_000

// withheld returns what takes from each host's count the part that HeadroomFilter would refuse. That
// filter ties the hosts together, so only placing the instances can tell. Past the limit on work it estimates.
func withheld(
	ctx context.Context, trial *scheduler.Trial, job *scheduler.Job, work int, t *tally,
) (func(*scheduler.Room), error) {
	most, largest := 0, newLargestDomains(trial.Chain().FailureDomain, job)
	if err := trial.Count(ctx, job, func(_ *scheduler.Job, room *scheduler.Room) {
		most += room.Fits
		largest.add(room)
	}); err != nil {
		return nil, err
	}
	allowed := largest.withhold
	if most*max(trial.Snapshot().All().Len(), 20) > work {
		t.markInexact("the cloud is too large to try %s on each instance, so its share is an estimate", filters.Headroom)
	} else if placed, err := fill(ctx, trial, job, most); err != nil {
		return nil, err
	} else {
		allowed = func(room *scheduler.Room) int { return placed[room.Host.Name] }
	}
	return func(room *scheduler.Room) {
		if fits := allowed(room); fits < room.Fits {
			room.Fits, room.StoppedBy = fits, filters.Headroom
			room.Reason = func() string { return "would leave too little room for evacuations" }
		}
	}, nil
}

// fill places instances as the scheduler would until one is refused, counts them by host, and takes them back.
func fill(ctx context.Context, trial *scheduler.Trial, job *scheduler.Job, most int) (map[string]int, error) {
	defer trial.Undo(trial.Savepoint())
	placed := map[string]int{}
	for n := range most {
		choice, err := trial.Best(ctx, job)
		if scheduler.CodeOf(err) == scheduler.NoValidHost {
			break
		} else if err != nil {
			return nil, err
		}
		trial.Hold(job, choice, job.IDs()[0]+"."+strconv.Itoa(n))
		placed[choice.Host]++
	}
	return placed, nil
}

// largestDomains estimates the headroom as the instances that the largest failure domain of each zone would take if empty.
type largestDomains struct {
	kind     string
	size     hoststate.Used
	byDomain map[[2]string]int
	byZone   map[string]int
}

func newLargestDomains(kind string, job *scheduler.Job) *largestDomains {
	size, _ := hoststate.Standard(job.Terms.Resources)
	return &largestDomains{kind: kind, size: size, byDomain: map[[2]string]int{}, byZone: map[string]int{}}
}

func (l *largestDomains) zoneOf(h *hoststate.Host) string {
	if l.kind == hoststate.DomainZone {
		return ""
	}
	return h.Zones[0]
}

func (l *largestDomains) add(room *scheduler.Room) {
	if room.Excluded {
		return
	}
	h := room.Host
	all := hoststate.Used{VCPUs: h.VCPUs.Capacity(), MemoryMB: h.MemoryMB.Capacity(), DiskGB: h.DiskGB.Capacity()}
	domain := [2]string{l.zoneOf(h), cmp.Or(cmp.Or(h.FailureDomains(l.kind)...), h.Name)}
	l.byDomain[domain] += int(min(all.Holds(l.size), scheduler.MaxPerHost))
	l.byZone[domain[0]] = max(l.byZone[domain[0]], l.byDomain[domain])
}

// withhold takes the zone's headroom from the first hosts that it is shown.
func (l *largestDomains) withhold(room *scheduler.Room) (fits int) {
	zone := l.zoneOf(room.Host)
	kept := min(room.Fits, l.byZone[zone])
	l.byZone[zone] -= kept
	return room.Fits - kept
}
