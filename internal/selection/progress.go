package selection

import (
	"context"

	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/openstack/novaobject"
)

// progress is an instance, and what became of the request that a call serves.
type progress struct {
	novadb.Instance
	novadb.Action
}

func (s *Selector) progressOf(
	ctx context.Context, id, requestID string, instance novadb.Instance,
) (p progress, err error) {
	if p.Instance = instance; instance.Exists && !instance.Building {
		p.Action, err = s.Nova.Action(ctx, instance.Cell, id, requestID)
	}
	return p, err
}

func (s *Selector) lookUpProgress(ctx context.Context, id, requestID string) (progress, error) {
	instances, err := s.Nova.Instances(ctx, []string{id})
	if err != nil {
		return progress{}, err
	}
	return s.progressOf(ctx, id, requestID, instances[id])
}

// awaited reports whether the conductor may still be waiting for the call.
func (p progress) awaited() bool { return p.Building || p.Busy && !p.Failed }

// busy reports whether Nova is at work on the instance, for this request or a later one.
func (p progress) busy() bool { return p.awaited() || p.Busy && !p.Latest }

// atRest also rules out a migration that may yet end on another host.
func (p progress) atRest() bool { return !p.busy() && (!p.Migrating || p.Failed) }

func (p progress) isOn(host *novaobject.Selection) bool {
	return p.Host == host.Service && p.Node == host.Node
}
