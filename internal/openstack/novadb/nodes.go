package novadb

import (
	"context"
	"time"
)

// Fingerprint tells whether a compute node has changed. It uses checksums and not updated_at, which has whole
// seconds, comes from the clocks of several conductors, and moves for columns that are of no use here.
type Fingerprint struct {
	Host    string
	Service Service
	// UsageChecksum covers the node's own count of its resources, and FactsChecksum the other fields of [Node].
	UsageChecksum, FactsChecksum uint32
}

// Node is a row of compute_nodes. The byte slices are its JSON columns.
type Node struct {
	Fingerprint
	UUID, Name, HostIP, HypervisorType                                  string
	HypervisorVersion                                                   int64
	CPUInfo, SupportedInstances, Stats, Metrics, NUMATopology, PCIStats []byte
	UpdatedAt                                                           time.Time
}

// Nova's scheduler skips a node that has no service, or has yet to report its usage.
const (
	fingerprintColumns = `n.uuid, n.host, ` + serviceColumns + `,
		CRC32(CONCAT_WS('|', n.vcpus, n.memory_mb, n.local_gb, n.vcpus_used, n.memory_mb_used, n.local_gb_used,
			n.running_vms, n.cpu_allocation_ratio, n.ram_allocation_ratio, n.disk_allocation_ratio)),
		CRC32(CONCAT_WS('|', n.hypervisor_hostname, n.host_ip, n.hypervisor_type, n.hypervisor_version, n.cpu_info,
			n.supported_instances, n.stats, n.metrics, n.numa_topology, n.pci_stats))`
	fromNodes = ` FROM compute_nodes n JOIN services s ON s.host = n.host AND ` + computeService + `
		WHERE n.deleted = 0 AND n.uuid IS NOT NULL AND n.free_disk_gb IS NOT NULL`
)

// PollResult is what [Cells.Poll] read of a cell. Both maps are by the UUIDs of nodes.
type PollResult struct {
	Nodes map[string]Fingerprint
	// Deleted lists instances that were deleted lately. That does not change the row of a node that is down.
	Deleted map[string][]string
}

// Poll reads the fingerprints of all nodes of a cell, and the instances that were deleted since a time.
func (c *Cells) Poll(ctx context.Context, cell string, since time.Time) (PollResult, error) {
	result := PollResult{Nodes: map[string]Fingerprint{}, Deleted: map[string][]string{}}
	db, err := c.database(ctx, cell)
	if err != nil {
		return result, err
	}
	var node, instance string
	var f Fingerprint
	var s serviceRow
	if err := db.each(ctx, "SELECT "+fingerprintColumns+fromNodes, nil,
		row(&node, &f.Host, &s.disabled, &s.forcedDown, &s.seen, &f.UsageChecksum, &f.FactsChecksum), func() {
			f.Service = c.service(s)
			result.Nodes[node] = f
		}); err != nil {
		return result, err
	}
	return result, db.each(ctx, `SELECT n.uuid, i.uuid FROM instances i JOIN compute_nodes n
		ON n.host = i.host AND n.hypervisor_hostname = i.node AND n.deleted = 0 AND n.uuid IS NOT NULL
		WHERE i.updated_at >= ? AND i.deleted <> 0`, row(since.UTC()), row(&node, &instance),
		func() { result.Deleted[node] = append(result.Deleted[node], instance) })
}

// Nodes reads some nodes of a cell, by UUID.
func (c *Cells) Nodes(ctx context.Context, cell string, ids []string) (map[string]*Node, error) {
	db, err := c.database(ctx, cell)
	if err != nil {
		return nil, err
	}
	nodes := make(map[string]*Node, len(ids))
	var n Node
	var s serviceRow
	return nodes, eachIn(ctx, db,
		"SELECT "+fingerprintColumns+`, COALESCE(n.hypervisor_hostname, ''), COALESCE(n.host_ip, ''),
		n.hypervisor_type, n.hypervisor_version, n.cpu_info, n.supported_instances, n.stats, n.metrics, n.numa_topology,
		n.pci_stats, COALESCE(n.updated_at, n.created_at, UTC_TIMESTAMP())`+fromNodes+" AND n.uuid IN (?)", ids,
		row(&n.UUID, &n.Host, &s.disabled, &s.forcedDown, &s.seen, &n.UsageChecksum, &n.FactsChecksum, &n.Name,
			&n.HostIP, &n.HypervisorType, &n.HypervisorVersion, &n.CPUInfo, &n.SupportedInstances, &n.Stats, &n.Metrics,
			&n.NUMATopology, &n.PCIStats, &n.UpdatedAt), func() {
			n.Service = c.service(s)
			nodes[n.UUID] = new(n)
		})
}
