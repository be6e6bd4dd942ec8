package filters

import (
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/novaonly"
)

// Nova's API shows neither a host's NUMA cells nor its PCI devices, so these
// two hand over the requests that they concern, and pass all others as Nova's do.
var (
	numaTopology   = delegateOn(novaonly.NUMA, "only Nova knows the hosts' NUMA topology")
	pciPassthrough = delegateOn(novaonly.PCI, "only Nova knows the hosts' PCI devices")
)

func delegateOn(kind novaonly.Kind, why string) Filter {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		if slices.ContainsFunc(novaonly.Needs(req), func(need novaonly.Need) bool { return need.Kind == kind }) {
			return nil, &Delegated{Why: why}
		}
		return nil, nil
	}
}
