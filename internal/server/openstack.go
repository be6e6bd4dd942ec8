package server

import (
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
)

// openOpenStack calls nothing, so Berth starts while the cloud is down.
func (s *service) openOpenStack() (source, error) {
	cfg := s.config
	session, err := openstack.Open(cfg.Source.OSCloud, openstack.Options{
		NovaURL: cfg.BootAPI.NovaURL, Timeout: cfg.Source.Timeout, OnCall: s.metrics.CloudCall,
		// The setting 0 means no caching, but the session would take 0 for its default.
		TokenCacheTTL: max(cfg.Server.TokenCacheTTL, 1),
	})
	if err != nil {
		return nil, BadInput(err)
	}
	s.cloud = session
	s.onClose(func() error { session.Close(); return nil })
	if cfg.ReadsCells() {
		options := CellOptions(cfg)
		options.Logger = s.log
		if s.cells, err = novadb.Open(options); err != nil {
			return nil, BadInput(err)
		}
		s.onClose(s.cells.Close)
	}
	s.openstack = openstacksource.New(session, openstacksource.Options{
		RefreshInterval: cfg.Source.RefreshInterval, Logger: s.log, OnRefresh: s.metrics.Refresh,
		Cells: s.cells, ImageProperties: cfg.FilterScheduler.ImagePropsWeightMultiplier != 0,
	})
	return s.openstack, nil
}
