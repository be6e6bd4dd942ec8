package openstack

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/openstack/novaobject"
)

// computeNode is a row of compute_nodes, decoded.
type computeNode struct {
	novadb.Fingerprint
	updatedAt time.Time
	// facts has only the fields that the row gives.
	facts *hoststate.Host
	// undecodable says that some column could not be read.
	undecodable bool
}

// is compares the node with the host and node that an instance or a migration names.
func (n *computeNode) is(host, name string) bool {
	return host == n.Host && name == n.facts.HypervisorHostname
}

func (n *computeNode) bareMetal() bool { return n.facts.HypervisorType == "ironic" }
func (n *computeNode) hasDevices() bool {
	return n.facts.Topology != nil && len(n.facts.Topology.Pools) > 0
}

// decode reuses the facts of the old state, which may be nil, if their checksum is the same.
func (d *dbReader) decode(row *novadb.Node, old *nodeState) *computeNode {
	n := &computeNode{Fingerprint: row.Fingerprint, updatedAt: row.UpdatedAt}
	if old != nil && old.node.FactsChecksum == row.FactsChecksum {
		n.facts, n.undecodable = old.node.facts, old.node.undecodable
		return n
	}
	var err error
	n.facts, err = nodeFacts(row)
	if n.undecodable = err != nil; n.undecodable && (old == nil || !old.node.undecodable) {
		d.options.Logger.Warn("leaving out some facts of a node", "host", row.Host, "node", row.Name, "error", err)
	}
	return n
}

// nodeFacts returns what it can read, even with an error.
func nodeFacts(row *novadb.Node) (*hoststate.Host, error) {
	h := &hoststate.Host{
		HypervisorHostname: row.Name, ProviderID: row.UUID, HostIP: row.HostIP,
		HypervisorType: row.HypervisorType, HypervisorVersion: row.HypervisorVersion,
	}
	var err error
	h.Topology, err = novaobject.HostTopology(row.NUMATopology, row.PCIStats)
	decode := func(column string, text []byte, into any) {
		if failure := json.Unmarshal(text, into); failure != nil && len(text) > 0 {
			err = errors.Join(err, fmt.Errorf("%s: %w", column, failure))
		}
	}
	var metrics []struct {
		Name  string   `json:"name"`
		Value *float64 `json:"value"`
	}
	var stats map[string]json.RawMessage
	decode("cpu_info", row.CPUInfo, &h.CPUInfo)
	decode("supported_instances", row.SupportedInstances, &h.SupportedInstances)
	decode("metrics", row.Metrics, &metrics)
	decode("stats", row.Stats, &stats)
	sortFeatures(h.CPUInfo)

	for _, metric := range metrics {
		if metric.Value == nil {
			continue
		}
		if h.Metrics == nil {
			h.Metrics = map[string]float64{}
		}
		// A percentage is stored as a fraction, and Nova's scheduler cuts every value to a whole number.
		if strings.HasSuffix(metric.Name, ".percent") {
			*metric.Value *= 100
		}
		h.Metrics[metric.Name] = math.Trunc(*metric.Value)
	}
	h.Stats = make(map[string]string, len(stats))
	for key, value := range stats {
		text := string(value)
		if _ = json.Unmarshal(value, &text); string(value) != "null" {
			h.Stats[key] = text
		}
	}
	h.NumIOOps, _ = strconv.ParseInt(h.Stats["io_workload"], 10, 64)
	h.FailedBuilds, _ = strconv.ParseInt(h.Stats["failed_builds"], 10, 64)
	return h, err
}
