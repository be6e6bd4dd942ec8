package app

import (
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/boot/volumes"
)

// volumeMaker returns nil if new volumes are left to Nova. The clean-up runs
// either way, for the boots of an earlier run.
func (s *service) volumeMaker() boot.VolumeMaker {
	cfg := s.config
	maker := volumes.New(volumes.Options{
		Cloud: volumes.OpenStack{Session: s.cloud}, Catalog: s.catalog, Scheduler: s.scheduler, Store: s.store, Log: s.log,
		// The claim must outlast the wait, and Nova needs the rest of the request's time.
		Wait:        min(cfg.BootAPI.VolumeTimeout, cfg.Claims.TTL, cfg.Server.RequestTimeout*3/4),
		BootTimeout: cfg.Server.RequestTimeout, SweepInterval: cfg.Source.RefreshInterval,
	})
	s.background("boot volume clean-up", maker.Run)
	if cfg.BootAPI.VolumeTimeout == 0 {
		return nil
	}
	return maker
}
