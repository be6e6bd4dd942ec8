package filters

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
)

const (
	hintSameHost      = "same_host"
	hintDifferentHost = "different_host"
)

// sameHost keeps the hosts of any of the hinted instances, and differentHost all others.
var (
	sameHost      = byInstances(hintSameHost, true)
	differentHost = byInstances(hintDifferentHost, false)
)

func byInstances(hint string, together bool) Filter {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		ids := req.Hints[hint]
		if len(ids) == 0 || len(ids) == 1 && ids[0] == "" {
			return nil, nil
		}
		return &instancesCheck{ids: ids, hostList: hostList{inside: together}}, nil
	}
}

type instancesCheck struct {
	hostList
	ids []string
}

func (c *instancesCheck) Bind(s *hoststate.Snapshot) error {
	c.listed.Clear()
	for _, id := range c.ids {
		for _, index := range s.HostsOf(nil, id) {
			c.listed.Add(index)
		}
	}
	return nil
}

func (c *instancesCheck) Reason(h *hoststate.Host) string {
	if at := slices.IndexFunc(c.ids, h.HasInstance); at >= 0 {
		return fmt.Sprintf("has instance %s, which %s names", c.ids[at], hintDifferentHost)
	}
	return fmt.Sprintf("has none of the %d instance(s) that %s names", len(c.ids), hintSameHost)
}
