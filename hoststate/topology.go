package hoststate

// Topology is a host's NUMA cells and PCI devices. It never changes once made.
type Topology struct{}

// TopologyRequest is the NUMA topology and the PCI devices that an instance needs.
type TopologyRequest struct{}

// TopologyUse is the CPUs, pages and devices that one instance takes. Claims store its JSON.
type TopologyUse struct{}

// With returns the topology after the use is counted. Either may be nil.
func (t *Topology) With(*TopologyUse) *Topology { return t }
