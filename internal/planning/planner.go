// Package planning answers questions about a cloud's future: how much more fits, and what
// would survive a failure. It asks the scheduler's own chain, and changes nothing.
package planning

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// Planner is safe for concurrent use.
type Planner struct {
	Scheduler *scheduler.Scheduler
	// Cloud lists the servers. It is nil where Berth cannot place them, as on Kubernetes.
	Cloud rollout.Reader
	// File is nil unless the source is an inventory.
	File *inventory.Inventory
	// Flavors and Volumes list all that a live cloud has. Either may be nil. A volume that is listed
	// again only adds its users.
	Flavors func(context.Context) ([]hoststate.Flavor, error)
	Volumes func(context.Context) ([]hoststate.Volume, error)
	// NodeLabels has, on Kubernetes, the keys of the labels behind each host's Domains.
	NodeLabels []string
}

// domainsOf names a host's failure domains of one kind. A node label is known by its key, or the end of that.
func (p *Planner) domainsOf(h *hoststate.Host, kind string) []string {
	if p.NodeLabels == nil || kind == hoststate.DomainHost {
		return h.FailureDomains(kind)
	}
	at := slices.IndexFunc(p.NodeLabels, func(key string) bool { return key == kind || path.Base(key) == kind })
	if at < 0 || at >= len(h.Domains) || h.Domains[at] == "" {
		return nil
	}
	return []string{strings.TrimLeft(h.Domains[at], "/")}
}

// zoneOf returns the one zone under which a host is counted.
func (p *Planner) zoneOf(h *hoststate.Host) string {
	return cmp.Or(cmp.Or(p.domainsOf(h, hoststate.DomainZone)...), "(none)")
}

// OfFile returns the planner of a scheduler that has an inventory as its source.
func OfFile(file *inventory.Inventory, s *scheduler.Scheduler) *Planner {
	cloud := driver.NewInventory(driver.NewHostOverrides(file, store.NewMemory()), s)
	return &Planner{Scheduler: s, Cloud: cloud, File: file}
}
