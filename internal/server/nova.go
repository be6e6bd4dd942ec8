package server

import (
	"net/http"

	"github.com/berth/berth/api/nova"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/boot/volumes"
	"github.com/berth/berth/internal/openstack"
)

// addNova serves the Nova-compatible boot API.
func addNova(s *service) error {
	var handler http.Handler
	switch {
	case s.cloud != nil:
		handler = s.liveNova()
	case s.inventory != nil:
		handler = s.offlineNova()
	default:
		return nil
	}
	s.routes.Busy = nova.Busy
	for _, pattern := range nova.Patterns {
		s.routes.Public.Handle(pattern, nova.RecordingRefusals(handler, s.decisions))
	}
	return nil
}

func (s *service) liveNova() *nova.Live {
	cfg := s.config
	return &nova.Live{
		Booter: &boot.Live{
			Scheduler: s.scheduler, Catalog: s.catalog, Cloud: boot.OpenStack{Session: s.cloud},
			Volumes: s.volumeMaker(), CinderAsks: s.scheduler.PlacesVolumes, Log: s.log,
			DefaultZone: cfg.DefaultScheduleZone, FailInNova: cfg.BootAPI.NoValidHost == "nova",
			Timeout: cfg.Server.RequestTimeout,
			Named:   s.decisions.Name,
		},
		Auth: s.auth, Versions: s.cloud, NovaURL: s.cloud.NovaURL,
		Transport: s.cloud.Transport(openstack.Nova),
		PublicURL: cfg.BootAPI.PublicURL, Interceptors: s.interceptors, Warner: s.explainer(), Log: s.log,
	}
}

func (s *service) offlineNova() *nova.Offline {
	return &nova.Offline{
		Ledger:  &boot.Ledger{Scheduler: s.scheduler, Catalog: s.catalog, DefaultZone: s.config.DefaultScheduleZone},
		Flavors: s.inventory.Flavors, Auth: s.auth, PublicURL: s.config.BootAPI.PublicURL, Log: s.log,
	}
}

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
