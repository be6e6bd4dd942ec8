package decide

import (
	"errors"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/novaonly"
	"github.com/berth/berth/internal/match/topology"
)

// Holding is what an instance takes of a host's providers, NUMA cells and devices. Either may be nil.
type Holding struct {
	Allocation *hoststate.Allocation  `json:"allocation,omitempty"`
	Topology   *hoststate.TopologyUse `json:"topology,omitempty"`
}

// resolveNeeds works out what one instance takes.
func (j *Job) resolveNeeds() {
	j.req.Resources, j.warnings = Resources(&j.req)
	j.flavorResources = j.req.Resources
	if final := j.ask.Final; final != nil {
		if final.Allocation != nil {
			j.req.Resources = final.Allocation.Largest()
		}
		return
	}
	if j.needs = novaonly.Needs(&j.req); j.needs != nil && j.req.Topology == nil {
		j.req.Topology, j.badTopology = topology.Derive(&j.req, j.chain.Topology)
	}
}

var judgedBy = map[novaonly.Kind]string{novaonly.NUMA: filters.NUMATopology, novaonly.PCI: filters.PCIPassthrough}

// delegateNeeds leaves to Nova those that no filter can judge on this host state.
func (j *Job) delegateNeeds(s *hoststate.Snapshot) *Error {
	known := s.Knows(hoststate.FactTopology)
	if known && j.badTopology != nil && !errors.Is(j.badTopology, topology.ErrUnknownAlias) {
		return Errorf(BadRequest, "%v", j.badTopology)
	}
	for _, need := range j.needs {
		if !known || j.badTopology != nil || !j.chain.HasFilter(judgedBy[need.Kind]) {
			j.delegate(need.Name, "only Nova knows the hosts' topology and devices")
		}
	}
	return nil
}

// HoldingOn returns what an instance would take on a host. For a final request, that has the first
// allocation under which its NUMA cells and devices fit too. There is none if Placement must be asked.
func (j *Job) HoldingOn(h *hoststate.Host) Holding {
	if final := j.ask.Final; final != nil && final.Allocation != nil {
		return Allocate(h, j.ask, j.chain)
	}
	if j.req.Topology.Empty() {
		return Holding{}
	}
	use, _ := topology.Fit(h, j.req.Topology, nil, j.chain.Topology)
	return Holding{Topology: use}
}

// Allocate is [Job.HoldingOn] for a final request.
func Allocate(h *hoststate.Host, req *Request, chain *Chain) (first Holding) {
	for candidate := range req.Final.Allocation.Candidates(h) {
		if req.Topology.Empty() {
			return Holding{Allocation: &candidate}
		}
		if use, fits := topology.Fit(h, req.Topology, candidate.Mappings, chain.Topology); fits {
			return Holding{Allocation: &candidate, Topology: use}
		}
		if first.Allocation == nil {
			first.Allocation = &candidate
		}
	}
	// Where no filter judges the topology, the compute node does.
	if !req.Final.Forced && chain.HasFilter(filters.NUMATopology) && chain.HasFilter(filters.PCIPassthrough) {
		return Holding{}
	}
	return first
}
