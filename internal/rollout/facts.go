package rollout

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// facts is what the rules know of the cloud and the configuration.
type facts struct {
	*relations
	// live says that hosts report by themselves, so new ones can appear.
	live           bool
	hook, joinHook bool
	maxMovingGB    float64
	// cloud is set only within view.
	cloud *hoststate.Snapshot
	// simulated has the hosts that a plan has been through, as it leaves them.
	simulated map[string]hostFacts
}

type hostFacts struct {
	known, up, enabled bool
	hasPools           bool
	node, providerID   string
}

func (h hostFacts) inService() bool { return h.up && h.enabled }

func factsOf(h *hoststate.Host) hostFacts {
	if h == nil {
		return hostFacts{}
	}
	return hostFacts{
		known: true, up: h.Up, enabled: h.Enabled, hasPools: len(h.Pools) > 0,
		node: h.HypervisorHostname, providerID: h.ProviderID,
	}
}

// gatherFacts gathers the facts for some rollouts, given by id. Groups are shared as
// slots are, so one that any of them names binds them all.
func (e *Engine) gatherFacts(ctx context.Context, specs map[string]*Spec) (*facts, error) {
	hooks := e.hooks.Load()
	f := &facts{
		live: e.Scheduler.Status().Live, hook: hooks.Host != nil, joinHook: hooks.Join != nil,
		maxMovingGB: e.FollowPolicy().MaxMovingGB,
	}
	var labels []string
	for _, spec := range specs {
		labels = append(labels, spec.QuorumLabels...)
	}
	redundancy, err := e.Cloud.Redundancy(ctx, texts.Set(labels))
	if err != nil {
		return nil, err
	}
	return f, e.Scheduler.View(func(s *hoststate.Snapshot) {
		if f.relations = e.relations.Load(); !f.relations.holdFor(s, specs, redundancy) {
			f.relations = newRelations(s, specs, redundancy)
			e.relations.Store(f.relations)
		}
	})
}

// view runs use, which may ask about hosts, unless the host state is stale. use must not call the scheduler.
func (f *facts) view(in *scheduler.Scheduler, use func()) error {
	return in.View(func(s *hoststate.Snapshot) {
		f.cloud = s
		defer func() { f.cloud = nil }()
		use()
	})
}

// host may be called only within view.
func (f *facts) host(name string) hostFacts {
	return cmp.Or(f.simulated[name], factsOf(f.cloud.Host(name)))
}

func (f *facts) unknownHost(spec *Spec, hosts []string) string {
	for _, host := range hosts {
		if !f.host(host).known && (spec.Action != Add || !f.live) {
			return fmt.Sprintf("there is no host %s", host)
		}
	}
	return ""
}
