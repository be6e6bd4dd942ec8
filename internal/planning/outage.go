package planning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

const (
	// maxOutageServers bounds the placements that checking one rollout may cost.
	maxOutageServers = 10_000
	// A cloud with more than manyDomains gets only its largestTried for each outage.
	manyDomains, largestTried = 100, 5
)

// CheckOutages takes the sets of hosts that a rollout has out of service together. It returns a warning about
// the first that leaves too little room for a failure, or "". A large cloud gets only its largest domains tried.
func (p *Planner) CheckOutages(ctx context.Context, outages [][]string) (string, error) {
	kind := p.Scheduler.Chain().FailureDomain
	var failures [][]Case
	if err := p.Scheduler.View(func(s *hoststate.Snapshot) { failures = p.likelyWorst(s, kind, outages) }); err != nil {
		return "", err
	}
	hosts := slices.Concat(outages[:len(failures)]...)
	for _, failure := range slices.Concat(failures...) {
		hosts = append(hosts, failure.Lost...)
	}
	if len(hosts) == 0 {
		return "", nil
	}
	m, err := p.modelOf(ctx, texts.Set(hosts))
	if err != nil {
		return "", err
	}
	e := &evacuator{Model: m, tries: maxTries / 4}
	stranded := func(lost ...[]string) int {
		c := Case{Lost: texts.Set(slices.Concat(lost...))}
		if err == nil {
			err = e.evacuate(ctx, &c, 10)
		}
		return len(c.Stranded)
	}
	for i, cases := range failures {
		alone := stranded(outages[i])
		for _, failure := range cases {
			// Only what the two together add is the rollout's doing.
			if both := stranded(outages[i], failure.Lost); both > alone {
				if more := both - alone - stranded(failure.Lost); more > 0 && err == nil {
					return outageWarning(outages[i], kind, failure.Name, more), nil
				}
			}
		}
	}
	return "", err
}

func outageWarning(out []string, kind, name string, servers int) string {
	named := strings.Join(out[:min(len(out), 3)], ", ")
	if len(out) > 3 {
		named += fmt.Sprintf(" and %d more", len(out)-3)
	}
	return fmt.Sprintf("it uses up the failure headroom: with %s out of service, "+
		"losing %s %s would strand %d more server(s)", named, kind, name, servers)
}

// likelyWorst picks, for as many outages as the limit allows, the largest failure domains in their zones.
// Size counts rather than use, since a domain takes its free room with it.
func (p *Planner) likelyWorst(s *hoststate.Snapshot, kind string, outages [][]string) (failures [][]Case) {
	measure := func(hosts []string) (servers int, memoryMB int64, zones []string) {
		for _, name := range hosts {
			if h := s.Host(name); h != nil {
				servers += len(h.Instances)
				memoryMB += min(h.MemoryMB.Capacity(), maxRoom)
				zones = append(zones, h.Zones...)
			}
		}
		return servers, memoryMB, texts.Set(zones)
	}
	type domain struct {
		name         string
		hosts, zones []string
		servers      int
		memoryMB     int64
	}
	var domains []domain
	hostsOf, _ := p.failureDomains(s, kind)
	for _, name := range slices.Sorted(maps.Keys(hostsOf)) {
		d := domain{name: name, hosts: hostsOf[name]}
		d.servers, d.memoryMB, d.zones = measure(d.hosts)
		domains = append(domains, d)
	}
	slices.SortStableFunc(domains, func(a, b domain) int {
		return cmp.Or(cmp.Compare(b.memoryMB, a.memoryMB), b.servers-a.servers)
	})
	for left := maxOutageServers; len(failures) < len(outages) && left > 0; {
		out := outages[len(failures)]
		servers, _, zones := measure(out)
		share, cases := maxOutageServers/len(outages), []Case{}
		for _, d := range domains {
			near := kind == hoststate.DomainZone ||
				slices.ContainsFunc(d.zones, func(zone string) bool { return slices.Contains(zones, zone) })
			if !near || !slices.ContainsFunc(d.hosts, func(host string) bool { return !slices.Contains(out, host) }) {
				continue
			}
			cases = append(cases, Case{Name: d.name, Lost: d.hosts})
			cost := servers + d.servers + 1
			share, left = share-cost, left-cost
			if share <= 0 || len(domains) > manyDomains && len(cases) == largestTried {
				break
			}
		}
		failures = append(failures, cases)
	}
	return failures
}
