package filters

import (
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
)

// newIsolatedHosts keeps isolated images on isolated hosts and, if so
// restricted, all other images off them.
func newIsolatedHosts(options Options) (Filter, error) {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		isolated := slices.Contains(options.IsolatedImages, req.Image.ID)
		if !isolated && !options.RestrictIsolatedHosts {
			return nil, nil
		}
		return &isolationCheck{names: options.IsolatedHosts, hostList: hostList{inside: isolated}}, nil
	}, nil
}

type isolationCheck struct {
	hostList
	names []string
}

func (c *isolationCheck) Bind(s *hoststate.Snapshot) error {
	c.listed.Clear()
	s.AddNamed(&c.listed, c.names)
	return nil
}

func (c *isolationCheck) Reason(*hoststate.Host) string {
	if c.inside {
		return "is not an isolated host, and the image is isolated"
	}
	return "is set aside for isolated images"
}
