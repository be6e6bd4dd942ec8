package server

import (
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/api/ui"
	"github.com/berth/berth/internal/report/fleet"
)

// liveVolumesReuse keeps open web pages from asking a live cloud for a host's volumes at each refresh.
const liveVolumesReuse = 30 * time.Second

// addUI serves the web page, the figures of its heat map, and the OpenAPI file. It goes after addLocality and addRollouts.
func addUI(s *service) error {
	routes, reuse := api.Fleet{State: s.scheduler}, liveVolumesReuse
	switch {
	case s.openstack != nil:
		routes.Source = "openstack"
	case s.kubernetes != nil:
		routes.Source = "kubernetes"
	default:
		routes.Source, reuse = "inventory", 0
	}
	if s.rollouts != nil {
		routes.Contents = fleet.NewContents(s.scheduler, s.rollouts.Cloud, s.locality, reuse)
	}
	routes.Mount(s.routes)
	api.MountOpenAPI(s.routes)
	ui.Mount(s.routes)
	return nil
}
