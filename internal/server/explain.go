package server

import (
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/report/explain"
)

// explainer needs addDecisions to have run.
func (s *service) explainer() explain.Explainer {
	explainer := explain.Explainer{Log: s.decisions, Scheduler: s.scheduler, Catalog: s.catalog}
	switch {
	case s.cloud != nil:
		explainer.Servers = explain.Nova{Session: s.cloud, Source: s.openstack, Catalog: s.catalog}
		explainer.Names = explain.NewNames(s.cloud)
	case s.inventory != nil:
		explainer.Servers = explain.Offline{Ledger: &boot.Ledger{Scheduler: s.scheduler, Catalog: s.catalog}}
	}
	return explainer
}
