package openstack

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/openstack"
)

// Listing hypervisors costs Nova a query for each, and what Berth takes from
// the list rarely changes. So it is read when providers or services come or go,
// and otherwise at these intervals.
const (
	nodesMaxAge = 10 * time.Minute
	// nodesRetry applies while a running service has no node, as a new host has
	// none until it is mapped to a cell.
	nodesRetry = 30 * time.Second
)

// hypervisor is a compute node. Its id is that of its root provider.
type hypervisor struct {
	ID       string         `json:"id"`
	Hostname string         `json:"hypervisor_hostname"`
	Type     string         `json:"hypervisor_type"`
	Version  int64          `json:"hypervisor_version"`
	HostIP   string         `json:"host_ip"`
	CPUInfo  map[string]any `json:"cpu_info"`
	Service  struct {
		Host string `json:"host"`
	} `json:"service"`
}

func (h hypervisor) Check() error   { return openstack.Need(h.ID, h.Service.Host) }
func (h hypervisor) Marker() string { return h.ID }

// computeService has no state if its cell is down.
type computeService struct {
	Host       string `json:"host"`
	Status     string `json:"status"`
	State      string `json:"state"`
	ForcedDown bool   `json:"forced_down"`
}

func (s computeService) Check() error { return openstack.Need(s.Host, s.Status) }
func (s computeService) up() bool     { return s.State == "up" && !s.ForcedDown }

// nodes holds Nova's compute services and their hypervisors.
type nodes struct {
	api    *openstack.Session
	logger *slog.Logger

	services []computeService
	// byHost holds each service's hypervisor.
	byHost map[string]*hypervisor
	// unsupported holds the services that Berth does not place on.
	unsupported map[string]bool
	// members names the root providers and services as of listedAt.
	members  []string
	listedAt time.Time
}

func (n *nodes) refresh(ctx context.Context, listing []providerEntry) (err error) {
	if n.services, err = openstack.Get[openstack.Items[computeService]](ctx,
		n.api.Nova("os-services").With("binary", "nova-compute"), "services"); err != nil {
		return err
	}
	var members []string
	roots := map[string]bool{}
	for _, entry := range listing {
		if entry.ID == entry.Root {
			roots[entry.ID] = true
			members = append(members, entry.ID)
		}
	}
	maxAge := nodesMaxAge
	for _, service := range n.services {
		members = append(members, service.Host)
		if service.up() && n.byHost[service.Host] == nil && !n.unsupported[service.Host] {
			maxAge = nodesRetry
		}
	}
	slices.Sort(members)
	if slices.Equal(members, n.members) && time.Since(n.listedAt) < maxAge {
		return nil
	}
	// From 2.88 this call asks every node for its uptime, and hangs on a dead one.
	all, err := openstack.List[hypervisor](ctx, n.api.Nova("os-hypervisors", "detail").At("2.53"), "hypervisors")
	if err != nil {
		return err
	}
	n.index(slices.DeleteFunc(all, func(h hypervisor) bool { return !roots[h.ID] }))
	n.members, n.listedAt = members, time.Now()
	return nil
}

// index leaves out a service that fronts several machines, as Ironic's does,
// since naming its host would not say where a server goes.
func (n *nodes) index(all []hypervisor) {
	known := n.unsupported
	n.byHost, n.unsupported = make(map[string]*hypervisor, len(all)), map[string]bool{}
	for i, node := range all {
		if n.byHost[node.Service.Host] != nil || node.Type == "ironic" {
			n.unsupported[node.Service.Host] = true
		}
		n.byHost[node.Service.Host] = &all[i]
		sortFeatures(node.CPUInfo)
	}
	for host := range n.unsupported {
		delete(n.byHost, host)
		if !known[host] {
			n.logger.Warn("leaving out a compute service that has bare-metal or several nodes", "host", host)
		}
	}
}

// sortFeatures makes equal CPUs compare equal, so that a filter judges them once.
// Each node lists its features in an order of its own.
func sortFeatures(cpuInfo map[string]any) {
	features, _ := cpuInfo["features"].([]any)
	slices.SortFunc(features, func(a, b any) int {
		first, _ := a.(string)
		second, _ := b.(string)
		return strings.Compare(first, second)
	})
}
