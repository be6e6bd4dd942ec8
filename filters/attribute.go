package filters

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/hoststate"
)

// attribute is something that extra specs and queries can ask of a host, under
// the name that Nova's scheduler gives it.
type attribute struct {
	// Either number or value is set. value returns what encoding/json would
	// decode, or nil if the host has none.
	number func(*hoststate.Host) float64
	value  func(*hoststate.Host) any
	// ratio marks a number that Nova prints with a decimal point.
	ratio bool
	// column is set if the snapshot has the number as a column.
	column *hoststate.Column
	// hypervisor says that the attribute is part of FacetHypervisor.
	hypervisor bool
	facts      facts
}

// mayBeLoad is false for one that stays as it is when a host takes an instance.
func (a *attribute) mayBeLoad() bool { return a.number != nil }

func fromColumn(column hoststate.Column, needs ...hoststate.Fact) attribute {
	return attribute{number: column.Of, column: &column, facts: needs}
}

func fromCount(count func(*hoststate.Host) int64) attribute {
	return attribute{number: func(h *hoststate.Host) float64 { return float64(count(h)) }}
}

func fromRatio(class string) attribute {
	return attribute{ratio: true, number: func(h *hoststate.Host) float64 { return h.Resource(class).AllocationRatio }}
}

func fromText(text func(*hoststate.Host) string, needs ...hoststate.Fact) attribute {
	return attribute{facts: needs, value: func(h *hoststate.Host) any { return unlessZero(text(h)) }}
}

func fromHypervisor(fact hoststate.Fact, value func(*hoststate.Host) any) attribute {
	return attribute{hypervisor: true, facts: facts{fact}, value: value}
}

func unlessZero[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func nodeName(h *hoststate.Host) string { return cmp.Or(h.HypervisorHostname, h.Name) }

var attributes = map[string]attribute{
	"host":                fromText((*hoststate.Host).ServiceHost),
	"cell_uuid":           fromText(func(h *hoststate.Host) string { return h.Cell }, hoststate.FactCells),
	"nodename":            fromText(nodeName),
	"hypervisor_hostname": fromText(nodeName),
	"uuid":                fromText(func(h *hoststate.Host) string { return h.ProviderID }),
	"host_ip":             fromText(func(h *hoststate.Host) string { return h.HostIP }, hoststate.FactHostIP),

	"free_ram_mb":          fromColumn(hoststate.FreeMemoryMB),
	"free_disk_mb":         fromColumn(hoststate.FreeDiskMB),
	"num_instances":        fromColumn(hoststate.NumInstances),
	"num_io_ops":           fromColumn(hoststate.NumIOOps, hoststate.FactIOOps),
	"failed_builds":        fromColumn(hoststate.FailedBuilds, hoststate.FactFailedBuilds),
	"total_usable_ram_mb":  fromCount(func(h *hoststate.Host) int64 { return h.MemoryMB.Total }),
	"total_usable_disk_gb": fromCount(func(h *hoststate.Host) int64 { return h.DiskGB.Total }),
	"disk_mb_used":         fromCount(func(h *hoststate.Host) int64 { return (h.DiskGB.Used + h.DiskGB.Reserved) * 1024 }),
	"vcpus_total":          fromCount(func(h *hoststate.Host) int64 { return h.VCPUs.Total }),
	"vcpus_used":           fromCount(func(h *hoststate.Host) int64 { return h.VCPUs.Used + h.VCPUs.Reserved }),

	"cpu_allocation_ratio":  fromRatio(hoststate.ClassVCPU),
	"ram_allocation_ratio":  fromRatio(hoststate.ClassMemoryMB),
	"disk_allocation_ratio": fromRatio(hoststate.ClassDiskGB),

	"hypervisor_type": fromHypervisor(hoststate.FactHypervisor, func(h *hoststate.Host) any {
		return unlessZero(h.HypervisorType)
	}),
	"hypervisor_version": fromHypervisor(hoststate.FactHypervisor, func(h *hoststate.Host) any {
		return unlessZero(float64(h.HypervisorVersion))
	}),
	"supported_instances": fromHypervisor(hoststate.FactSupportedInstances, supportedInstances),
}

func supportedInstances(h *hoststate.Host) any {
	list := make([]any, len(h.SupportedInstances))
	for i, kind := range h.SupportedInstances {
		list[i] = []any{kind[0], kind[1], kind[2]}
	}
	return list
}

// novaOnly lists the attributes that no source of Berth's has in Nova's form.
var novaOnly = []string{
	"aggregates", "instances", "limits", "metrics", "numa_topology", "pci_stats", "service", "updated",
}

// isAttribute reports whether Nova's hosts have an attribute of that name.
func isAttribute(name string) bool {
	_, found := attributes[name]
	return found || name == "cpu_info" || name == "stats" || slices.Contains(novaOnly, name)
}

// absent is an attribute that no host has.
func absent() attribute {
	return attribute{hypervisor: true, value: func(*hoststate.Host) any { return nil }}
}

// lookupAttribute resolves a path such as cpu_info, topology, cores.
func lookupAttribute(path []string) (attribute, error) {
	name, rest := path[0], path[1:]
	switch found, known := attributes[name]; {
	case known && len(rest) == 0:
		return found, nil
	case known:
		return absent(), nil
	case name == "cpu_info":
		return fromHypervisor(hoststate.FactCPUInfo, func(h *hoststate.Host) any { return cpuInfo(h, rest) }), nil
	case name == "stats":
		value := func(h *hoststate.Host) any { return stat(h, rest) }
		return attribute{facts: facts{hoststate.FactStats}, value: value}, nil
	case slices.Equal(path, []string{"service", "host"}):
		return attributes["host"], nil
	case slices.Equal(path, []string{"service", "disabled"}):
		return attribute{value: func(h *hoststate.Host) any { return !h.Enabled }}, nil
	case slices.Contains(novaOnly, name):
		return attribute{}, &Delegated{Why: "only Nova knows a host's " + strings.Join(path, ".")}
	}
	return absent(), nil
}

// cpuInfo follows a path into cpu_info. The whole is JSON text in Nova.
func cpuInfo(h *hoststate.Host, path []string) any {
	if h.CPUInfo == nil {
		return nil
	}
	if len(path) == 0 {
		return jsonStyle.format(h.CPUInfo)
	}
	return descend(h.CPUInfo, path)
}

// stat follows a path into a compute node's statistics, of which one may be JSON text.
func stat(h *hoststate.Host, path []string) any {
	if len(path) == 0 {
		all := make(map[string]any, len(h.Stats))
		for name, text := range h.Stats {
			all[name] = text
		}
		return all
	}
	text, reported := h.Stats[path[0]]
	if reported && len(path) == 1 {
		return text
	}
	var value any
	if !reported || json.Unmarshal([]byte(text), &value) != nil {
		return nil
	}
	return descend(value, path[1:])
}

func descend(value any, path []string) any {
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// text returns the attribute as Nova would print it.
func (a *attribute) text(h *hoststate.Host) (string, bool) {
	if a.number != nil {
		text := formatNumber(a.number(h))
		if a.ratio && !strings.Contains(text, ".") {
			text += ".0"
		}
		return text, true
	}
	switch value := a.value(h).(type) {
	case nil:
		return "", false
	case string:
		return value, true
	default:
		return pythonStyle.format(value), true
	}
}
