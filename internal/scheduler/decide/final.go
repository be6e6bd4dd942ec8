package decide

import (
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
)

// Final makes a request one of Nova's own scheduling calls. Nothing checks after Berth, so what
// it cannot judge is refused. A move may stay on its host unless that is ignored.
type Final struct {
	// Allocation is what an instance needs from Placement. It is nil for a rebuild, which is
	// a dry run of the few filters that read the image.
	Allocation *allocation.Request
	// Forced says that an operator has forced the host, which only Placement's rules can refuse.
	Forced bool
	// Group is the server group, as Nova has just read it.
	Group *hoststate.Group
}

func (r *Request) forced() bool { return r.Final != nil && r.Final.Forced }

var (
	// inAllocation lists the filters whose work Final.Allocation does, exactly.
	inAllocation = []string{
		"TraitsFilter", "PlacementIsolationFilter", "PlacementImageTypeFilter", ImageMetadataPrefilter, RoutedNetworks,
	}
	whenForced = []string{"RamFilter", "CoreFilter", "DiskFilter", "AvailabilityZoneFilter", "PlacementTenantFilter"}
	onRebuild  = []string{"ImagePropertiesFilter", "IsolatedHostsFilter", "AggregateImagePropertiesIsolation"}
)

// filters returns those of a chain that apply, followed by Placement's own check.
func (f *Final) filters(chain []ChainFilter) []ChainFilter {
	chain = slices.DeleteFunc(slices.Clone(chain), func(filter ChainFilter) bool {
		switch {
		case f.Allocation == nil:
			return !slices.Contains(onRebuild, filter.Name)
		case f.Forced:
			return !slices.Contains(whenForced, filter.Name)
		}
		return slices.Contains(inAllocation, filter.Name)
	})
	if f.Allocation == nil {
		return chain
	}
	return append(chain, placementFilter(f.Allocation))
}
