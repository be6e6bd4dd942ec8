package planning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// Limits on a [Headroom]: its cases, and the entries of each kind in all their lists together.
const (
	maxCases   = 1000
	maxEntries = 20_000
)

// Loss names the hosts that fail together, or a kind of failure domain of which any one may fail.
type Loss struct {
	Hosts []string `json:"lose,omitzero"`
	Any   string   `json:"lose_any,omitzero"`
}

// Headroom is what would become of the cloud after a loss.
type Headroom struct {
	// Survives and Exact hold if they do in every case.
	Survives bool `json:"survives"`
	Exact    bool `json:"exact"`
	// Cases has the worst first. TotalCases and FailingCases count those that are left out too.
	Cases        []Case                 `json:"cases"`
	TotalCases   int                    `json:"total_cases"`
	FailingCases int                    `json:"failing_cases"`
	Delegated    []scheduler.Delegation `json:"delegated,omitempty"`
	Warnings     []string               `json:"warnings,omitempty"`

	// mostVolumesLost is in any one case.
	mostVolumesLost int
}

// Case is the loss of some hosts.
type Case struct {
	// Name is the failure domain's, if any one of a kind was asked about.
	Name string   `json:"name,omitempty"`
	Lost []string `json:"lost"`
	// Survives says that no server is stranded, and no volume lost.
	Survives bool `json:"survives"`
	// Exact says that all servers were judged by all rules, and that no placement strands fewer.
	Exact bool `json:"exact"`
	// NeedsNamedHosts says that the scheduler's own choices would strand more than those in Placed.
	NeedsNamedHosts bool       `json:"needs_named_hosts,omitzero"`
	Counts          CaseCounts `json:"counts"`

	Placed   []Evacuee `json:"placed"`
	Stranded []Evacuee `json:"stranded"`
	// Unsized has the ids of the servers whose size is not known.
	Unsized []string `json:"unsized"`
	// DataLost has the ids of the volumes that have no other copy, and Volumes says whose they are.
	DataLost []string     `json:"data_lost"`
	Volumes  []LostVolume `json:"volumes"`
}

// CaseCounts has the lengths of a case's lists before any was cut short.
type CaseCounts struct {
	Placed   int `json:"placed"`
	Stranded int `json:"stranded"`
	Unsized  int `json:"unsized"`
	DataLost int `json:"data_lost"`
}

// Evacuee is a server of a lost host, with its next host or why it has none.
type Evacuee struct {
	InstanceID string `json:"instance_id"`
	Name       string `json:"name,omitempty"`
	From       string `json:"from"`
	To         string `json:"to,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// Headroom tries each case on one copy of the host state.
func (p *Planner) Headroom(ctx context.Context, loss Loss) (*Headroom, error) {
	answer := &Headroom{}
	var invalid error
	notReady := p.Scheduler.View(func(s *hoststate.Snapshot) { invalid = p.listCases(answer, s, loss) })
	if err := cmp.Or(notReady, invalid); err != nil {
		return nil, err
	}
	hosts := loss.Hosts
	if p.File != nil { // Any claim may hold or use a volume.
		hosts = nil
	}
	m, err := p.modelOf(ctx, hosts)
	if err != nil {
		return nil, err
	}
	copies, err := p.soleCopies(ctx, m)
	if err != nil {
		return nil, err
	}
	e := &evacuator{Model: m, tries: maxTries}
	for i := range answer.Cases {
		c := &answer.Cases[i]
		if c.Exact = true; p.Cloud != nil {
			if err := e.evacuate(ctx, c, len(answer.Cases)-i); err != nil {
				return nil, err
			}
		}
		c.Volumes = copies.lostWith(c.Lost)
	}
	if answer.Delegated = e.delegated; p.Cloud == nil {
		answer.warn("only volumes are judged: kube-scheduler places pods by their CPU and memory")
	}
	answer.Warnings = append(answer.Warnings, e.warnings()...)
	answer.conclude()
	return answer, nil
}

func (a *Headroom) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

func (p *Planner) listCases(a *Headroom, s *hoststate.Snapshot, loss Loss) error {
	if (len(loss.Hosts) == 0) == (loss.Any == "") {
		return scheduler.Invalid("lose", "give either a list of hosts, or lose_any")
	}
	for i, name := range loss.Hosts {
		if s.Host(name) == nil {
			return scheduler.Invalid(fmt.Sprintf("lose[%d]", i), "there is no host %.80q", name)
		}
	}
	if loss.Any == "" {
		a.Cases = []Case{{Lost: texts.Set(slices.Clone(loss.Hosts))}}
		return nil
	}
	domains, outside := p.failureDomains(s, loss.Any)
	if len(domains) == 0 && outside > 0 {
		return scheduler.Invalid("lose_any", "must be host, zone, a key of some aggregate's metadata, "+
			"or on Kubernetes one of source.topology_labels, and no host has %.80q", loss.Any)
	} else if outside > 0 {
		a.warn("%d host(s) have no %q, and so are in no case", outside, loss.Any)
	}
	for _, name := range slices.Sorted(maps.Keys(domains)) {
		a.Cases = append(a.Cases, Case{Name: name, Lost: texts.Set(domains[name])})
	}
	return nil
}

// failureDomains lists the hosts of each domain of a kind, and counts those that are in none.
func (p *Planner) failureDomains(s *hoststate.Snapshot, kind string) (domains map[string][]string, outside int) {
	domains = map[string][]string{}
	for h := range s.Hosts() {
		names := p.domainsOf(h, kind)
		if len(names) == 0 {
			outside++
		}
		for _, name := range names {
			domains[name] = append(domains[name], h.Name)
		}
	}
	return domains, outside
}

// conclude counts and sorts the cases, and cuts the answer down to its limits.
func (a *Headroom) conclude() {
	a.Exact, a.TotalCases = true, len(a.Cases)
	for i := range a.Cases {
		c := &a.Cases[i]
		c.Counts = CaseCounts{len(c.Placed), len(c.Stranded), len(c.Unsized), len(c.Volumes)}
		if c.Survives = len(c.Stranded)+len(c.Volumes) == 0; !c.Survives {
			a.FailingCases++
		}
		a.Exact, a.mostVolumesLost = a.Exact && c.Exact, max(a.mostVolumesLost, len(c.Volumes))
	}
	a.Survives = a.FailingCases == 0
	slices.SortStableFunc(a.Cases, func(x, y Case) int {
		b, c := y.Counts, x.Counts
		return cmp.Or(b.Stranded-c.Stranded, b.DataLost-c.DataLost, b.Placed+b.Unsized-c.Placed-c.Unsized)
	})
	a.Cases = slices.Clone(a.Cases[:min(len(a.Cases), maxCases)])
	listed, counted := CaseCounts{}, false
	for i := range a.Cases {
		c := &a.Cases[i]
		c.Placed, c.Stranded = fitting(c.Placed, &listed.Placed), fitting(c.Stranded, &listed.Stranded)
		c.Unsized, c.Volumes = fitting(c.Unsized, &listed.Unsized), fitting(c.Volumes, &listed.DataLost)
		for _, v := range c.Volumes {
			c.DataLost = append(c.DataLost, v.ID)
		}
		counted = counted || c.Counts != CaseCounts{len(c.Placed), len(c.Stranded), len(c.Unsized), len(c.Volumes)}
	}
	if counted {
		a.warn("the lists stop at %d entries of each kind in all; the counts are whole", maxEntries)
	}
}

// fitting returns as much of a list as the limit still allows.
func fitting[T any](list []T, listed *int) []T {
	list = list[:min(len(list), maxEntries-*listed)]
	*listed += len(list)
	return list
}
