package rebalance

import (
	"fmt"
	"math"
	"strings"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/support/texts"
)

// Plan is moves, in the order in which to make them, and what they would change.
type Plan struct {
	Goal  Goal                  `json:"goal"`
	Moves []rollout.PlannedMove `json:"moves"`
	// Reached says that the goal holds after the moves. If not, Reason says what is lacking.
	Reached bool    `json:"reached"`
	Reason  string  `json:"reason,omitempty"`
	CopyGB  float64 `json:"copy_gb"`
	Before  Summary `json:"before"`
	After   Summary `json:"after"`
	// Hosts has those that a move leaves or goes to, in name order.
	Hosts    []HostChange `json:"hosts"`
	Warnings []string     `json:"warnings"`
}

// Summary describes the hosts that a plan may touch.
// A host's load is its share in use of vCPUs or of memory, whichever is larger.
type Summary struct {
	HostsInUse     int     `json:"hosts_in_use"`
	FullestPercent float64 `json:"fullest_percent"`
	// GapPercent is the widest gap in load between two hosts that are in service in one zone.
	GapPercent   float64 `json:"gap_percent"`
	BrokenGroups int     `json:"broken_groups"`
	// AwayGB is the data of their servers that is on other hosts.
	AwayGB float64 `json:"away_gb"`
	// Fits is how many of the request's instances could be placed. It is only for MakeRoom.
	Fits *int `json:"fits,omitempty"`
}

// HostChange is one host before and after the moves.
type HostChange struct {
	Name   string  `json:"name"`
	Before HostUse `json:"before"`
	After  HostUse `json:"after"`
}

// HostUse is what is in use on a host.
type HostUse struct {
	Servers     int     `json:"servers"`
	VCPUs       int64   `json:"vcpus"`
	MemoryMB    int64   `json:"memory_mb"`
	LoadPercent float64 `json:"load_percent"`
}

func percent(share float64) float64 { return math.Round(share*1000) / 10 }

func (s *search) summary() (sum Summary) {
	for h := range s.cloud.Hosts() {
		if !s.outside[h.Name] && inUse(h) {
			sum.HostsInUse, sum.FullestPercent = sum.HostsInUse+1, max(sum.FullestPercent, percent(load(h, nil, 0)))
		}
	}
	for _, zone := range s.zones {
		least := load(zone.emptiest(), nil, 0)
		for _, h := range zone {
			sum.GapPercent = max(sum.GapPercent, percent(load(h, nil, 0)-least))
		}
	}
	for _, server := range s.Servers {
		if !s.outside[server.Host] {
			sum.AwayGB += server.AwayGB(s.cloud, s.hostOf(server))
		}
	}
	if sum.BrokenGroups = len(s.brokenGroups()); s.req.Boot != nil {
		fits, _ := s.tryBoot()
		sum.Fits = &fits
	}
	return sum
}

func (s *search) useOf(name string) HostUse {
	h := s.cloud.Host(name)
	return HostUse{
		Servers: len(h.Instances), VCPUs: h.VCPUs.Used, MemoryMB: h.MemoryMB.Used, LoadPercent: percent(load(h, nil, 0)),
	}
}

// hostChanges compares the hosts of the moves with how they were at the start, to which it goes back.
func (s *search) hostChanges(start mark) (hosts []HostChange) {
	var names []string
	for _, m := range s.moves {
		names = append(names, m.server.Host, m.to)
	}
	for _, name := range texts.Set(names) {
		hosts = append(hosts, HostChange{Name: name, After: s.useOf(name)})
	}
	s.rewind(start)
	for i := range hosts {
		hosts[i].Before = s.useOf(hosts[i].Name)
	}
	return hosts
}

// describe adds the moves that have been made to a plan.
func (s *search) describe(plan *Plan) {
	var delegated []string
	for _, m := range s.moves {
		server := m.server
		plan.Moves = append(plan.Moves, rollout.PlannedMove{
			InstanceID: server.ID, Name: server.Name, From: server.Host, To: m.to, CopyGB: server.CopyGB(),
		})
		if plan.CopyGB += server.CopyGB(); server.Caveat != "" {
			plan.Warnings = append(plan.Warnings,
				fmt.Sprintf("%s may go to a host that does not suit it: %s", server.Ref, server.Caveat))
		}
		for _, left := range m.delegated {
			delegated = append(delegated, left.Name)
		}
	}
	if delegated != nil {
		plan.Warnings = append(plan.Warnings,
			"Nova may refuse a move, as only it can judge: "+strings.Join(texts.Set(delegated), ", "))
	}
	if len(s.bootDelegated) > 0 {
		plan.Warnings = append(plan.Warnings,
			"Nova may still refuse the request, as only it can judge: "+strings.Join(s.bootDelegated, ", "))
	}
	unsized := 0
	for host, ids := range s.Unsized {
		if !s.outside[host] {
			unsized += len(ids)
		}
	}
	if unsized > 0 {
		plan.Warnings = append(plan.Warnings,
			fmt.Sprintf("%d server(s) stay where they are, as their size is not known", unsized))
	}
}

const maxReasons = 5

// firstReasons joins the first few reasons, and counts the rest.
func firstReasons(reasons []string) string {
	if len(reasons) > maxReasons {
		return fmt.Sprintf("%s; and %d more", strings.Join(reasons[:maxReasons], "; "), len(reasons)-maxReasons)
	}
	return strings.Join(reasons, "; ")
}
