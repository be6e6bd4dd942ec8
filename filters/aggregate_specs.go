package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

// aggregateSpecs keeps the hosts whose aggregates' metadata satisfies the
// flavor's extra specs: those in the filter's own scope, and all unscoped ones.
func aggregateSpecs(_ context.Context, req *hoststate.Request) (Check, error) {
	type spec struct {
		key  string
		want specmatch.Requirement
	}
	var specs []spec
	for key, value := range req.Flavor.ExtraSpecs {
		key, scoped := strings.CutPrefix(key, "aggregate_instance_extra_specs:")
		if scoped || !strings.Contains(key, ":") {
			specs = append(specs, spec{key, specmatch.Parse(value)})
		}
	}
	if specs == nil {
		return nil, nil
	}
	slices.SortFunc(specs, func(a, b spec) int {
		return strings.Compare(a.key+" "+a.want.String(), b.key+" "+b.want.String())
	})
	unmet := func(h *hoststate.Host) int {
		return slices.IndexFunc(specs, func(s spec) bool {
			return !slices.ContainsFunc(h.Metadata[s.key], s.want.Matches)
		})
	}
	return facetCheck{
		facet:  hoststate.FacetAggregates,
		passes: func(h *hoststate.Host) bool { return unmet(h) < 0 },
		reason: func(h *hoststate.Host) string {
			s := specs[unmet(h)]
			return fmt.Sprintf("%s, and the flavor asks for %q", describeMetadata(h, s.key), s.want)
		},
	}, nil
}

func describeMetadata(h *hoststate.Host, key string) string {
	if h.Metadata[key] == nil {
		return "is in no aggregate that has " + key
	}
	return fmt.Sprintf("is in aggregates with %s=%.200s", key, strings.Join(h.Metadata[key], ","))
}
