package novaobject

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
)

// allocationVersion is the microversion of Placement at which the conductor claims an alternate.
const allocationVersion = "1.36"

// Nova tells a field that is null from one that is not set, and fails on reading the second.

type wireSelection struct {
	ProviderID        string             `json:"compute_node_uuid"`
	Service           string             `json:"service_host"`
	Node              string             `json:"nodename"`
	Cell              string             `json:"cell_uuid"`
	Zone              *string            `json:"availability_zone"`
	Limits            Object[wireLimits] `json:"limits"`
	Allocation        string             `json:"allocation_request"`
	AllocationVersion *string            `json:"allocation_request_version"`
}

// wireLimits has three fields that no filter has set since Placement took over from them.
type wireLimits struct {
	NUMA     *Object[wireNUMALimits] `json:"numa_topology"`
	VCPU     *int                    `json:"vcpu"`
	DiskGB   *int                    `json:"disk_gb"`
	MemoryMB *int                    `json:"memory_mb"`
}

type wireNUMALimits struct {
	CPURatio        float64        `json:"cpu_allocation_ratio"`
	RAMRatio        float64        `json:"ram_allocation_ratio"`
	NetworkMetadata jsontext.Value `json:"network_metadata,omitzero"`
}

func newObject[T any](name, version string, fields T) Object[T] {
	return Object[T]{Name: name, Namespace: "nova", Version: version, Data: fields}
}

// Selections returns what marshals as select_destinations' answer to the spec: Selection objects, by instance.
func (s *Spec) Selections(answer [][]Selection) any {
	lists := make([][]Object[wireSelection], len(answer))
	for i, selections := range answer {
		for _, selection := range selections {
			wire := wireSelection{
				ProviderID: selection.ProviderID, Service: selection.Service, Node: selection.Node, Cell: selection.Cell,
				Limits:     newObject("SchedulerLimits", "1.0", wireLimits{NUMA: s.limits(selection.Limits)}),
				Allocation: "null",
			}
			if selection.Zone != "" {
				wire.Zone = &selection.Zone
			}
			if selection.Allocation != nil {
				wire.Allocation, wire.AllocationVersion = allocationRequest(selection.Allocation), new(allocationVersion)
			}
			lists[i] = append(lists[i], newObject("Selection", "1.1", wire))
		}
	}
	return lists
}

// HostDicts is [Spec.Selections] for a caller that does not ask for objects. It has no alternates.
func (s *Spec) HostDicts(answer [][]Selection) any {
	dicts := make([]map[string]any, len(answer))
	for i, selections := range answer {
		chosen, limits := selections[0], map[string]any{}
		if chosen.Limits != nil {
			limits["numa_topology"] = s.limits(chosen.Limits)
		}
		dicts[i] = map[string]any{"host": chosen.Service, "nodename": chosen.Node, "limits": limits}
	}
	return dicts
}

func (s *Spec) limits(limits *NUMALimits) *Object[wireNUMALimits] {
	if limits == nil {
		return nil
	}
	fields := wireNUMALimits{limits.CPURatio, limits.RAMRatio, s.networkMetadata}
	return new(newObject("NUMATopologyLimits", "1.1", fields))
}

// allocationRequest is the text of a candidate of Placement's, which takes no empty mappings.
func allocationRequest(allocation *hoststate.Allocation) string {
	providers := make(map[string]any, len(allocation.Resources))
	for provider, amounts := range allocation.Resources {
		providers[provider] = map[string]any{"resources": amounts}
	}
	request := map[string]any{"allocations": providers}
	if len(allocation.Mappings) > 0 {
		request["mappings"] = allocation.Mappings
	}
	text, _ := json.Marshal(request, json.Deterministic(true), Lenient) // Texts and whole numbers cannot fail.
	return string(text)
}
