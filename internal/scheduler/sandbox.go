package scheduler

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// Sandbox is a private copy of a scheduler, for dry runs on a cloud that is
// changed only in thought. Its claims count as if the cloud had reported them.
type Sandbox struct{ *Scheduler }

// Catalog returns what the scheduler looks names up in.
func (s *Scheduler) Catalog() hoststate.Catalog { return s.options.Catalog }

// Sandbox copies the present state.
func (s *Scheduler) Sandbox() (*Sandbox, error) {
	var cloud *hoststate.Cloud
	if err := s.View(func(snapshot *hoststate.Snapshot) {
		cloud = snapshot.Export()
		for i := range cloud.Groups {
			for _, e := range s.ledger.byGroup[cloud.Groups[i].ID] {
				cloud.Groups[i].Members = append(cloud.Groups[i].Members, e.InstanceID)
			}
		}
	}); err != nil {
		return nil, err
	}
	private := New(Options{Chain: s.chain.Load(), Catalog: s.options.Catalog, Settings: s.options.Settings, Logger: s.options.Logger})
	private.Replace(cloud)
	return &Sandbox{private}, nil
}

// MoveInstance takes what a request needs from one host to another.
func (b *Sandbox) MoveInstance(id string, req *hoststate.Request, from, to string) {
	j := job{req: *req}
	j.resolveResources()
	b.mu.Lock()
	defer b.mu.Unlock()
	editor, usage := b.ledger.editor, hoststate.Usage{InstanceID: id, Resources: j.req.Resources}
	// Take and Return index an instance as a claim; putting a host anew makes it a report.
	if h := editor.Host(from); h != nil {
		reported := slices.Clone(h.Instances)
		editor.Return(h, hoststate.Usage{Resources: usage.Resources})
		update := h.Export()
		update.Host.Instances = slices.DeleteFunc(reported, func(other string) bool { return other == id })
		editor.Put(update)
	}
	if h := editor.Host(to); h != nil {
		editor.Take(h, usage)
		update := h.Export()
		editor.Return(h, usage)
		editor.Put(update)
	}
}

// MoveVolume takes gigabytes from one pool to another.
func (b *Sandbox) MoveVolume(gb float64, from, to string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, change := range map[string]float64{from: -gb, to: gb} {
		if pool := b.ledger.editor.Pool(name); pool != nil {
			pool.HeldGB, pool.HeldDataGB = pool.HeldGB+change, pool.HeldDataGB+change
		}
	}
}
