//go:build parity

package nova

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/topology"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/test/parity"
	"github.com/berth/berth/weighers"
)

const topologyClouds, serversEach = 100, 20

// computeNode is a row of compute_nodes.
type computeNode struct {
	NUMA, PCI          string
	CPURatio, RAMRatio float64
}

// topologyCase is one server, and what Nova made of it.
type topologyCase struct {
	Flavor     hoststate.Flavor
	Properties map[string]string
	Refusal    string

	NUMA     json.RawMessage `json:"numa_topology"`
	PCI      json.RawMessage `json:"pci_requests"`
	Networks json.RawMessage `json:"network_metadata"`
	Verdicts []struct {
		Mappings  map[string][]string
		NUMA, PCI bool
		Weight    float64
	}
	Chosen     int
	After      *computeNode
	Miscounted bool
}

func TestSameNUMAAndPCIAsNova(t *testing.T) {
	t.Parallel()
	var all []struct {
		Options topology.Options
		Hosts   []computeNode
		Cases   []topologyCase
	}
	parity.Ask(t, nil, &all, "topology.py", fmt.Sprint(parity.Seed(t)), fmt.Sprint(topologyClouds), fmt.Sprint(serversEach))
	require.Len(t, all, topologyClouds)
	seen := map[string]int{}
	for i, cloud := range all {
		t.Run(fmt.Sprint("cloud ", i), func(t *testing.T) {
			var hosts []*hoststate.Host
			for _, row := range cloud.Hosts {
				hosts = append(hosts, row.host(t))
			}
			for n, c := range cloud.Cases {
				c.compare(t, fmt.Sprintf("server %d: %+v %v", n, c.Flavor, c.Properties), hosts, cloud.Options, seen)
			}
		})
	}
	t.Log(seen)
	for _, outcome := range []string{
		"refused", "NUMA true", "NUMA false", "PCI true", "PCI false", "took cells", "took CPUs", "took devices",
	} {
		assert.Greater(t, seen[outcome], 100, outcome)
	}
	assert.Less(t, seen["miscounted by Nova"], 20)
}

func (row *computeNode) host(t *testing.T) *hoststate.Host {
	read, err := novaobject.HostTopology([]byte(row.NUMA), []byte(row.PCI))
	require.NoError(t, err)
	return &hoststate.Host{
		Topology: read,
		VCPUs:    hoststate.Resource{AllocationRatio: row.CPURatio}, MemoryMB: hoststate.Resource{AllocationRatio: row.RAMRatio},
	}
}

func (c *topologyCase) compare(t *testing.T, where string, hosts []*hoststate.Host, o topology.Options, seen map[string]int) {
	req := hoststate.Request{Flavor: c.Flavor, Image: hoststate.Image{Properties: c.Properties}}
	derived, err := topology.Derive(&req, o)
	if c.Refusal != "" {
		require.Error(t, err, "%s: Nova raises %s", where, c.Refusal)
		seen["refused"]++
		return
	}
	require.NoError(t, err, where)
	want, err := novaobject.TopologyRequest(jsontext.Value(c.NUMA), jsontext.Value(c.PCI), jsontext.Value(c.Networks))
	require.NoError(t, err, where)
	require.Equal(t, ofFlavorAndImage(*want), derived, where)

	req.Topology = want
	for i, verdict := range c.Verdicts {
		h := hosts[i]
		numa, pci := passes(t, "NUMATopologyFilter", req, h, o), passes(t, "PciPassthroughFilter", req, h, o)
		if verdict.Mappings != nil { // The filters run before there is an allocation, which Fit then judges.
			_, cells := topology.Fit(h, want, verdict.Mappings, o)
			_, devices := topology.Fit(h, &hoststate.TopologyRequest{PCI: want.PCI}, verdict.Mappings, o)
			numa, pci = numa && (cells || len(want.Cells) == 0), pci && devices
		}
		require.Equal(t, [2]bool{verdict.NUMA, verdict.PCI}, [2]bool{numa, pci}, "%s: NUMA and PCI on host %d", where, i)
		require.Equal(t, verdict.Weight, pciScore(t, &req, h), where)
		seen[fmt.Sprint("NUMA ", numa)] += min(len(want.Cells), 1)
		seen[fmt.Sprint("PCI ", pci)] += min(len(want.PCI), 1)
	}
	if c.Miscounted {
		seen["miscounted by Nova"]++
	}
	if c.After == nil {
		return
	}
	h := hosts[c.Chosen]
	use, fits := topology.Fit(h, want, c.Verdicts[c.Chosen].Mappings, o)
	require.True(t, fits, where)
	h.Topology = h.Topology.With(use)
	require.Equal(t, byCore(c.After.host(t).Topology), byCore(h.Topology), "%s: after %+v", where, use)
	seen["took cells"] += min(len(want.Cells), 1)
	seen["took CPUs"] += min(want.DedicatedCPUs(), 1)
	seen["took devices"] += min(len(want.PCI), 1)
}

// ofFlavorAndImage leaves out what comes from ports, and the ids that Nova draws.
func ofFlavorAndImage(want hoststate.TopologyRequest) *hoststate.TopologyRequest {
	requests := want.PCI
	want.Networks, want.PCI = hoststate.Networks{}, nil
	for _, request := range requests {
		if request.ID = ""; request.Alias != "" {
			want.PCI = append(want.PCI, request)
		}
	}
	if want.Empty() {
		return nil
	}
	return &want
}

// byCore forgets which of a core's threads are pinned, as Nova takes them in the order of a Python set.
// It also forgets empty pools, which Nova drops at other times.
func byCore(t *hoststate.Topology) (same hoststate.Topology) {
	if t == nil {
		return same
	}
	for _, cell := range t.Cells {
		var pinned hoststate.CPUSet
		siblings := cell.Siblings
		cell.Siblings = nil
		for _, core := range siblings {
			core = slices.DeleteFunc(slices.Sorted(slices.Values(core)), func(cpu int) bool { return !cell.Dedicated.Has(cpu) })
			taken := slices.DeleteFunc(slices.Clone(core), cell.IsFree)
			pinned = pinned.With(core[:len(taken)]...)
		}
		cell.Pinned, cell.Networks.Physnets = pinned, slices.Sorted(slices.Values(cell.Networks.Physnets))
		same.Cells = append(same.Cells, cell)
	}
	for _, pool := range t.Pools {
		if pool.Count != 0 {
			same.Pools = append(same.Pools, pool)
		}
	}
	return same
}

func passes(t *testing.T, name string, req hoststate.Request, h *hoststate.Host, o topology.Options) bool {
	all := filters.Builtin()
	filter, err := all[slices.IndexFunc(all, func(d filters.Definition) bool { return d.Name == name })].
		New(filters.Options{PackNUMACells: o.Pack})
	require.NoError(t, err)
	check, err := filter(t.Context(), &req)
	require.NoError(t, err)
	if check == nil || check.Passes(h) {
		return true
	}
	require.Regexp(t, `^(has|NUMA cell \d+ has) [^%]+$`, check.Reason(h))
	return false
}

func pciScore(t *testing.T, req *hoststate.Request, h *hoststate.Host) float64 {
	all := weighers.Builtin()
	weigher, err := all[slices.IndexFunc(all, func(d weighers.Definition) bool { return d.Name == "PCIWeigher" })].
		New(weighers.Options{})
	require.NoError(t, err)
	scorer, err := weigher(t.Context(), req)
	require.NoError(t, err)
	return scorer.Score(h)
}
