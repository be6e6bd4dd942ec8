// Package planning answers questions about a cloud's future: how much more fits, and what
// would survive a failure. It asks the scheduler's own chain, and changes nothing.
package planning

import (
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
}

// OfFile returns the planner of a scheduler that has an inventory as its source.
func OfFile(file *inventory.Inventory, s *scheduler.Scheduler) *Planner {
	cloud := driver.NewInventory(driver.NewHostOverrides(file, store.NewMemory()), s)
	return &Planner{Scheduler: s, Cloud: cloud, File: file}
}
