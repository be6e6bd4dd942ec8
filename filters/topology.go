package filters

import (
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/novaonly"
	"github.com/berth/berth/internal/match/topology"
)

// newNUMATopology keeps the hosts with cells that fit the instance's, next to its devices and networks.
func newNUMATopology(options Options) (Filter, error) {
	unknown := &Delegated{Why: "only Nova knows the hosts' NUMA topology"}
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		if req.Topology == nil && asksFor(req, novaonly.NUMA) {
			return nil, unknown
		}
		if req.Topology == nil || len(req.Topology.Cells) == 0 {
			return nil, nil
		}
		says := func(key, value string) bool {
			return req.Flavor.ExtraSpecs["hw:"+key] == value || req.Image.Properties["hw_"+key] == value
		}
		return &topologyCheck{
			matcher: topology.NewMatcher(req.Topology, topology.Options{Pack: options.PackNUMACells}), unknown: unknown,
			// In Nova this holds even where the flavor's policy overrides the image's.
			needsThreads: says("cpu_policy", "dedicated") && says("cpu_thread_policy", "require"),
		}, nil
	}, nil
}

var unknownDevices = &Delegated{Why: "only Nova knows the hosts' PCI devices"}

// pciPassthrough keeps the hosts with enough free devices, in whichever cell.
func pciPassthrough(_ context.Context, req *hoststate.Request) (Check, error) {
	if req.Topology == nil && asksFor(req, novaonly.PCI) {
		return nil, unknownDevices
	}
	if req.Topology == nil || len(req.Topology.PCI) == 0 {
		return nil, nil
	}
	matcher := topology.NewMatcher(&hoststate.TopologyRequest{PCI: req.Topology.PCI}, topology.Options{})
	return &topologyCheck{matcher: matcher, unknown: unknownDevices}, nil
}

func asksFor(req *hoststate.Request, kind novaonly.Kind) bool {
	return slices.ContainsFunc(novaonly.Needs(req), func(need novaonly.Need) bool { return need.Kind == kind })
}

type topologyCheck struct {
	matcher      *topology.Matcher
	unknown      error
	needsThreads bool
}

func (c *topologyCheck) Bind(s *hoststate.Snapshot) error {
	if !s.Knows(hoststate.FactTopology) {
		return c.unknown
	}
	return nil
}

func (c *topologyCheck) Passes(h *hoststate.Host) bool { return c.matcher.Fits(h) && c.PassesIfFits(h) }

// PassesIfFits is Passes for a caller that has itself found the cells and devices on the host.
func (c *topologyCheck) PassesIfFits(h *hoststate.Host) bool {
	return !c.needsThreads || hasThreads(h.Topology)
}

func (c *topologyCheck) Reason(h *hoststate.Host) string {
	if reason := c.matcher.Reason(h); reason != "" {
		return reason
	}
	return "has 1 thread a core, and the instance requires sibling threads"
}

func hasThreads(t *hoststate.Topology) bool {
	return slices.ContainsFunc(t.Cells, func(cell hoststate.NUMACell) bool {
		return slices.ContainsFunc(cell.Siblings, func(core []int) bool { return len(core) > 1 })
	})
}
