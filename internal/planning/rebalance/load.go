package rebalance

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

// load is the larger of a host's shares in use of vCPUs and of memory, with a server added (1) or taken away (-1).
func load(h *hoststate.Host, server *planning.Server, times int64) float64 {
	vcpus, memoryMB := h.VCPUs.Used, h.MemoryMB.Used
	if server != nil {
		vcpus += times * server.Resources[hoststate.ClassVCPU]
		memoryMB += times * server.Resources[hoststate.ClassMemoryMB]
	}
	return max(float64(vcpus)/float64(max(h.VCPUs.Capacity(), 1)),
		float64(memoryMB)/float64(max(h.MemoryMB.Capacity(), 1)))
}

func inUse(h *hoststate.Host) bool {
	return len(h.Instances) > 0 || h.VCPUs.Used > 0 || h.MemoryMB.Used > 0
}

// zone is the hosts in service among which servers can move: those of one availability zone and cell.
type zone []*hoststate.Host

func (s *search) findZones() (zones []zone) {
	at := map[string]int{}
	for h := range s.cloud.Hosts() {
		// A node that shares its service with others is a bare-metal machine, whose server cannot move.
		if s.outside[h.Name] || !h.Enabled || !h.Up || h.Service != "" || h.MemoryMB.Capacity() <= 0 {
			continue
		}
		key := h.Cell + "\x00" + strings.Join(h.Zones, "\x00")
		if _, seen := at[key]; !seen {
			at[key], zones = len(zones), append(zones, nil)
		}
		zones[at[key]] = append(zones[at[key]], h)
	}
	return zones
}

func (z zone) emptiest() *hoststate.Host {
	return slices.MinFunc(z, func(a, b *hoststate.Host) int { return cmp.Compare(load(a, nil, 0), load(b, nil, 0)) })
}

// hasUnknownUse reports whether a host is used by more than the servers that can be planned for.
func (s *search) hasUnknownUse(h *hoststate.Host) bool {
	memoryMB := h.MemoryMB.Used
	for _, server := range s.serversOn(h.Name) {
		memoryMB -= server.Resources[hoststate.ClassMemoryMB]
	}
	return memoryMB > 0 || len(s.Unsized[h.Name]) > 0
}
