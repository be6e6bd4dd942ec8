package app

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/api/ui"
)

// addUI serves the web page, and the figures of its heat map.
func addUI(s *service) error {
	api.Fleet{State: s.scheduler}.Mount(s.routes)
	ui.Mount(s.routes)
	return nil
}
