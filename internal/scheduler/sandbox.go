package scheduler

import (
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Sandbox is a private copy of a scheduler, for dry runs on a simulated
// cloud. Its claims count as if the cloud had reported them.
type Sandbox struct {
	*Scheduler
	groups []hoststate.Group
}

// Sandbox copies the present state.
func (s *Scheduler) Sandbox() (*Sandbox, error) {
	cloud, err := s.Export()
	if err != nil {
		return nil, err
	}
	private := New(Options{
		Chain: s.chain.Load(), Catalog: s.options.Catalog, Settings: s.Settings(), Logger: s.options.Logger,
	})
	private.Replace(cloud)
	return &Sandbox{private, cloud.Groups}, nil
}

// MoveInstance takes what a request needs from one host to another.
func (b *Sandbox) MoveInstance(id string, req *hoststate.Request, from, to string) {
	usage := hoststate.Usage{InstanceID: id, Resources: Resources(req)}
	b.Edit(func(editor *hoststate.Editor) {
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
	})
}

// MoveVolume takes gigabytes from one pool to another.
func (b *Sandbox) MoveVolume(gb float64, from, to string) {
	b.Edit(func(editor *hoststate.Editor) {
		for name, change := range map[string]float64{from: -gb, to: gb} {
			if pool := editor.Pool(name); pool != nil {
				editor.SetHeld(pool, pool.HeldGB+change, pool.HeldDataGB+change)
			}
		}
	})
}

// SetEnabled opens or closes a host, and brings up one that it opens. An unknown name is ignored.
func (b *Sandbox) SetEnabled(host string, enabled bool) {
	b.Edit(func(editor *hoststate.Editor) {
		if h := editor.Host(host); h != nil && (h.Enabled != enabled || !h.Up) {
			update := h.Export()
			update.Host.Enabled, update.Host.Up = enabled, h.Up || enabled
			editor.Put(update)
		}
	})
}

// Resources is the amount of each class that one instance of a request takes.
func Resources(req *hoststate.Request) map[string]int64 {
	amounts, _ := decide.Resources(req)
	return amounts
}
