package app

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/api/ui"
)

// addUI serves the web page, the figures of its heat map, and the OpenAPI file.
func addUI(s *service) error {
	api.Fleet{State: s.scheduler}.Mount(s.routes)
	api.MountOpenAPI(s.routes)
	ui.Mount(s.routes)
	return nil
}
