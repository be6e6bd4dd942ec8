package novaobject

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
)

// Limits on what one instance may ask for.
const (
	maxGuestCells  = 128
	maxPCIRequests = 1024
)

type numaNetworks struct {
	Physnets []string `json:"physnets"`
	Tunneled bool     `json:"tunneled"`
}

type numaHostCell struct {
	ID          int     `json:"id"`
	Socket      *int    `json:"socket"`
	Shared      []int   `json:"cpuset"`
	Dedicated   []int   `json:"pcpuset"`
	Pinned      []int   `json:"pinned_cpus"`
	Siblings    [][]int `json:"siblings"`
	CPUUsage    int     `json:"cpu_usage"`
	Memory      int64   `json:"memory"`
	MemoryUsage int64   `json:"memory_usage"`
	Pages       []Object[struct {
		SizeKB   int64 `json:"size_kb"`
		Total    int64 `json:"total"`
		Used     int64 `json:"used"`
		Reserved int64 `json:"reserved"`
	}] `json:"mempages"`
	Networks Object[numaNetworks] `json:"network_metadata"`
}

type pciDevicePool struct {
	Vendor  string            `json:"vendor_id"`
	Product string            `json:"product_id"`
	Cell    *int              `json:"numa_node"`
	Count   int               `json:"count"`
	Tags    map[string]string `json:"tags"`
}

// HostTopology reads the numa_topology and pci_stats columns of compute_nodes.
// It returns nil if they hold no cell and no pool.
func HostTopology(numaTopology, pciStats []byte) (*hoststate.Topology, error) {
	numa, err := topologyPart[struct {
		Cells []Object[numaHostCell] `json:"cells"`
	}](numaTopology, "NUMATopology")
	if err != nil {
		return nil, err
	}
	pci, err := topologyPart[struct {
		Pools []Object[pciDevicePool] `json:"objects"`
	}](pciStats, "PciDevicePoolList")
	switch {
	case err != nil || len(numa.Cells)+len(pci.Pools) == 0:
		return nil, err
	case len(numa.Cells) > hoststate.MaxNUMACells || len(pci.Pools) > hoststate.MaxPCIPools:
		return nil, fmt.Errorf("%d NUMA cells and %d PCI pools; the limits are %d and %d",
			len(numa.Cells), len(pci.Pools), hoststate.MaxNUMACells, hoststate.MaxPCIPools)
	}
	t := &hoststate.Topology{}
	for _, object := range numa.Cells {
		cell, err := object.Data.cell()
		if err != nil {
			return nil, fmt.Errorf("NUMA cell %d: %w", object.Data.ID, err)
		}
		t.Cells = append(t.Cells, cell)
	}
	for _, object := range pci.Pools {
		pool := object.Data
		if pool.Tags == nil {
			pool.Tags = map[string]string{}
		}
		pool.Tags["vendor_id"], pool.Tags["product_id"] = pool.Vendor, pool.Product
		t.Pools = append(t.Pools, hoststate.PCIPool{Cell: idOrNone(pool.Cell), Count: pool.Count, Tags: pool.Tags})
	}
	// Nova uses up the plainest devices first.
	slices.SortStableFunc(t.Pools, func(a, b hoststate.PCIPool) int { return cmp.Compare(len(a.Tags), len(b.Tags)) })
	return t, nil
}

func (c *numaHostCell) cell() (hoststate.NUMACell, error) {
	var none hoststate.CPUSet
	cell := hoststate.NUMACell{
		ID: c.ID, Socket: idOrNone(c.Socket), Siblings: hoststate.InternSiblings(c.Siblings), SharedUsed: c.CPUUsage,
		Shared: none.With(c.Shared...), Dedicated: none.With(c.Dedicated...), Pinned: none.With(c.Pinned...),
		MemoryMB: c.Memory, MemoryUsedMB: c.MemoryUsage, Networks: hoststate.Networks(c.Networks.Data),
	}
	if cell.Shared.Len() != len(c.Shared) || cell.Dedicated.Len() != len(c.Dedicated) {
		return cell, fmt.Errorf("CPUs must be distinct, and from 0 to %d", hoststate.MaxCPU)
	}
	for _, pages := range c.Pages {
		if pages.Data.SizeKB <= 0 {
			return cell, fmt.Errorf("a page size of %d KiB", pages.Data.SizeKB)
		}
		cell.Pages = append(cell.Pages, hoststate.Pages(pages.Data))
	}
	return cell, nil
}

func idOrNone(id *int) int {
	if id == nil {
		return hoststate.NoID
	}
	return *id
}

type numaGuest struct {
	EmulatorPolicy string `json:"emulator_threads_policy"`
	Cells          []Object[struct {
		ID           int    `json:"id"`
		Shared       []int  `json:"cpuset"`
		Dedicated    []int  `json:"pcpuset"`
		Memory       int64  `json:"memory"`
		PageSize     int64  `json:"pagesize"`
		CPUPolicy    string `json:"cpu_policy"`
		ThreadPolicy string `json:"cpu_thread_policy"`
	}] `json:"cells"`
}

type pciGuest struct {
	Requests []Object[struct {
		ID         string              `json:"request_id"`
		Alias      string              `json:"alias_name"`
		Count      int                 `json:"count"`
		Specs      []map[string]string `json:"spec"`
		NUMAPolicy string              `json:"numa_policy"`
	}] `json:"requests"`
}

// TopologyRequest reads the numa_topology, pci_requests and network_metadata of a RequestSpec.
// Each may be null or absent. Without an error, the result is never nil.
func TopologyRequest(numaTopology, pciRequests, networkMetadata jsontext.Value) (*hoststate.TopologyRequest, error) {
	numa, numaErr := topologyPart[numaGuest](numaTopology, "InstanceNUMATopology")
	pci, pciErr := topologyPart[pciGuest](pciRequests, "InstancePCIRequests")
	networks, networksErr := topologyPart[numaNetworks](networkMetadata, "NetworkMetadata")
	if err := cmp.Or(numaErr, pciErr, networksErr); err != nil {
		return nil, err
	}
	if len(numa.Cells) > maxGuestCells || len(pci.Requests) > maxPCIRequests {
		return nil, fmt.Errorf("%d NUMA cells and %d PCI requests; the limits are %d and %d",
			len(numa.Cells), len(pci.Requests), maxGuestCells, maxPCIRequests)
	}
	want := &hoststate.TopologyRequest{EmulatorPolicy: numa.EmulatorPolicy, Networks: hoststate.Networks(networks)}
	for _, object := range numa.Cells {
		c := object.Data
		if c.Memory < 0 || c.Memory > 1<<40 {
			return nil, fmt.Errorf("a NUMA cell of %d MiB", c.Memory)
		}
		if c.CPUPolicy == "dedicated" && len(c.Dedicated) == 0 { // An instance from before Victoria.
			c.Shared, c.Dedicated = nil, c.Shared
		}
		want.CPUPolicy, want.ThreadPolicy = c.CPUPolicy, c.ThreadPolicy
		want.Cells = append(want.Cells, hoststate.GuestCell{
			ID: c.ID, Shared: len(c.Shared), Dedicated: len(c.Dedicated), MemoryMB: c.Memory, PageSizeKB: c.PageSize})
	}
	for _, object := range pci.Requests {
		if object.Data.Count < 0 {
			return nil, fmt.Errorf("a request for %d PCI devices", object.Data.Count)
		}
		want.PCI = append(want.PCI, hoststate.PCIRequest(object.Data))
	}
	return want, nil
}

// topologyPart returns the fields of an object of that name, or none if there is no object.
func topologyPart[T any](text []byte, name string) (T, error) {
	var object Object[T]
	if len(text) <= len("null") && slices.Contains([]string{"", "null", "[]", "{}"}, string(text)) {
		return object.Data, nil
	}
	if err := json.Unmarshal(text, &object); err != nil {
		return object.Data, fmt.Errorf("reading %s: %w", name, err)
	}
	if object.Name != name || !strings.HasPrefix(object.Version, "1.") {
		return object.Data, fmt.Errorf("want %s 1.x, not %.40q %.10q", name, object.Name, object.Version)
	}
	return object.Data, nil
}
